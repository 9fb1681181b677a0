// Files that the page hands over without any network.

const PNG_SCALE = 3;
// Browsers refuse much larger canvases.
const LONGEST_PNG_SIDE = 6000;

function save(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function savePacked({ name, gzip }) {
  const stream = new Blob([bytesOf(gzip)]).stream().pipeThrough(new DecompressionStream("gzip"));
  save(name, await new Response(stream).arrayBuffer());
}

const markupOf = (image) => new XMLSerializer().serializeToString(image);
const saveSvg = (image) => save("network.svg", markupOf(image));

async function savePng(image) {
  const picture = new Image();
  picture.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(markupOf(image))}`;
  await picture.decode();
  const scale = Math.min(PNG_SCALE, LONGEST_PNG_SIDE / Math.max(picture.width, picture.height));
  const canvas = html("canvas", { width: Math.round(picture.width * scale), height: Math.round(picture.height * scale) });
  canvas.getContext("2d").drawImage(picture, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => save("network.png", blob));
}
