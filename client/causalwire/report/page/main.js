// Builds the page.

byId("facts").textContent = report.facts.join(" · ");
showSections(startExplorer());
