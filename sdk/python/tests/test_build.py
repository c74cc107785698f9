"""What a build says about a faulty project. None of these gets as far as needing the toolchain."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SDK = Path(__file__).parent.parent
PYPROJECT = '[project]\nname = "p"\nversion = "1.0.0"\n'
HEAD = 'import insula\nworld = insula.World("p")\n'


class BuildTest(unittest.TestCase):
    def refusal(self, files, prelude="", **environment):
        project = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, text in ({"pyproject.toml": PYPROJECT} | files).items():
            if text is not None:
                (project / name).parent.mkdir(parents=True, exist_ok=True)
                (project / name).write_text(text)
        script = f"import runpy, sys; sys.path.insert(0, {str(SDK)!r}); {prelude}\n"
        script += "runpy.run_module('build', run_name='__main__')"
        options = ["--wit", SDK.parent.parent / "wit", "--out", "out.wasm", "--manifest", "out.json"]
        done = subprocess.run(
            [sys.executable, "-c", script, *options],
            cwd=project,
            env={"PATH": os.environ["PATH"], **environment},
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual((done.returncode, list(project.glob("out.*"))), (1, []), done.stderr)
        self.assertNotRegex(done.stderr, r"insula-build-|insula_build|insula/_|importlib")
        return done.stderr

    def test_a_fault_in_the_source_is_shown_with_its_file_and_line(self):
        tool = "@world.tool\ndef greet(name):\n    'Greets.'\n"
        for files, pattern in [
            ({"plugin.py": HEAD + "def ("}, r'(?s)File "plugin.py", line 3.*SyntaxError'),
            ({"plugin.py": HEAD, "parts/late.py": "\nif"}, r'(?s)File "parts/late.py", line 2.*SyntaxError'),
            ({"plugin.py": HEAD + "import absent"}, r'(?s)"plugin.py", line 3.*`absent` comes from a package'),
            ({"src/plugin.py": HEAD + tool}, r'(?s)"plugin.py", line 3.*\nDeclarationError: the parameter `name`'),
            ({"plugin.py": HEAD + "insula.mount.id()"}, r'(?s)"plugin.py", line 3.*no host to call yet'),
            ({"plugin.py": HEAD + "raise SystemExit"}, r'(?s)"plugin.py", line 3.*SystemExit'),
            ({"plugin.py": "import insula"}, "has no plugins at its top level"),
            ({"plugin.py": HEAD + 'other = insula.World("q")'}, "has 2 plugins"),
        ]:
            self.assertRegex(self.refusal(files), pattern)

    def test_a_fault_in_the_project_says_what_to_do(self):
        for pyproject, pattern in [
            (None, "has no pyproject.toml"),
            ("[project", "not valid TOML"),
            ("[project]", 'Add `version = "0.1.0"`'),
            (PYPROJECT + 'dependencies = "six"', "must be a list of strings"),
            (PYPROJECT + '[tool.insula]\nmodule = "a/b"', "must be a module's name"),
            (PYPROJECT + '[tool.insula]\nmodule = "app.main"', "there is no app/main.py"),
        ]:
            self.assertIn(pattern, self.refusal({"pyproject.toml": pyproject, "plugin.py": HEAD}))

    def test_an_old_python_is_refused(self):
        self.assertIn("needs Python 3.11 or later", self.refusal({}, "sys.version_info = (3, 9, 2)"))

    def test_a_python_without_venv_is_explained(self):
        broken = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (broken / "venv.py").write_text("raise SystemExit('ensurepip is not available')")
        self.assertIn("apt install python3-venv", self.refusal({"plugin.py": HEAD}, PYTHONPATH=str(broken)))

    def test_a_toolchain_that_cannot_be_fetched_leaves_nothing_behind(self):
        shelf = self.enterContext(tempfile.TemporaryDirectory())
        refusal = self.refusal({"plugin.py": HEAD}, INSULA_TOOLCHAINS=shelf, PIP_NO_INDEX="1")
        self.assertIn("componentize-py 0.25.1 could not be fetched", refusal)
        self.assertEqual(os.listdir(shelf), [])
