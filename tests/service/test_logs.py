import json
import subprocess
import sys

PROGRAM = """
import logging, warnings
from causalwire_server.service import faults, logs

logs.configure("error")
logs.announce("ready", port=1)
name = "SECRET".lower()
warnings.warn(name)
logging.getLogger("library").error("about %s", name)
logging.getLogger("causalwire").error("Slow for %s.", name)
try:
    raise KeyError(name)
except KeyError as error:
    print(faults.internal_error(error, "abc123"))
"""


def test_faults_are_logged_by_type_and_stack_alone():
    run = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    ready, *_, notice, fault = map(json.loads, run.stderr.splitlines())
    assert "secret" not in run.stdout + run.stderr
    assert ready["event"] == "ready"
    assert (fault["error_type"], fault["request_id"]) == ("KeyError", "abc123")
    assert (notice["event"], notice["message"]) == ("notice", "Slow for %s.")
    assert fault["stack"]
    assert "abc123" in run.stdout
