"""Uses the parts of the Python SDK that the conformance guests leave out. `runtime.test.js` drives it."""
