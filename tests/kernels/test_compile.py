import os
import shutil
import subprocess
import sys
from pathlib import Path

import gainwood.kernels


def test_editing_a_callee_in_another_file_is_not_hidden_by_the_cache(tmp_path):
    (package := tmp_path / "own").mkdir()
    shutil.copy(Path(gainwood.kernels.__file__).with_name("compile.py"), package)
    (package / "caller.py").write_text(
        "from own.compile import kernel\nfrom own.callee import inner\n@kernel\ndef outer():\n    return inner()\n"
    )
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    for number in (1, 22):
        (package / "callee.py").write_text(f"from own.compile import part\n@part\ndef inner():\n    return {number}\n")
        command = [sys.executable, "-c", "from own.caller import outer; print(outer())"]
        printed = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
        assert int(printed.stdout) == number
    assert len(list(package.glob("__pycache__/*.nbi"))) == 2
