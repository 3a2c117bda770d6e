import re
import sys

import pytest

import motrix_env_core.native as native
from tests.process import python, run


def test_a_new_process_writes_nothing_compiles_nothing_and_takes_a_new_std(tmp_path):
    tmp_path.chmod(0o555)
    code = """
        import sys
        written = []
        def watch(event, args):
            if event == "open" and set(args[1] or "") & set("wax+"):
                written.append(args)
        sys.addaudithook(watch)
        import numpy as np
        from motrix_env_core.native import kernels
        reference, out = np.zeros((1, 14, 3), np.float32), np.empty(1, np.float32)
        for std in (0.3, 0.6):
            moved = reference + np.float32([0.3, 0, 0])
            kernels.reward_motion_body_pos_kernel(reference, moved, np.arange(14), std, out)
            print(out[0])
        assert not written and not {"numba", "llvmlite", "torch", "mujoco", "rich"} & set(sys.modules)
    """
    printed = python(code, cwd=tmp_path, HOME=tmp_path, PYTHONDONTWRITEBYTECODE=1).stdout
    assert list(map(float, printed.split())) == pytest.approx([0.367879, 0.778801], abs=1e-6)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("host", ["motrixlab", "unilab"])
def test_installing_into_a_missing_host_is_a_clear_error(host):
    with pytest.raises(native.hosts.UnsupportedHostError, match="not installed"):
        getattr(native.hosts, host).install()


def test_the_host_variable_does_no_harm_without_the_host():
    assert not python("import motrix_env_core.native", MOTRIX_NATIVE_HOST="motrixlab,unilab").stderr
    assert "expected motrixlab or unilab" in python("pass", MOTRIX_NATIVE_HOST="isaac").stderr


def test_imports_beside_another_hook_that_asks_every_finder():
    python("""
        import sys
        class Tracer:
            def find_spec(self, *args):
                specs = (finder.find_spec(*args) for finder in sys.meta_path if finder is not self)
                return next(filter(None, specs), None)
        sys.meta_path.insert(0, Tracer())
        import motrix_env_core.native
    """)


def test_the_hooks_go_in_once():
    code = """
        import sys, _motrix_native_startup as startup
        finders, callbacks = list(sys.meta_path), list(startup.waiting["unilab"])
        startup.install()
        assert (sys.meta_path, startup.waiting["unilab"]) == (finders, callbacks)
    """
    assert python(code, MOTRIX_NATIVE_HOST="unilab,isaac").stderr.count("expected motrixlab or unilab") == 1


@pytest.mark.parametrize("redirection", ["", "2>&-"], ids=["stderr open", "stderr closed"])
def test_the_hook_keeps_off_stdout(redirection):
    done = run("sh", "-c", f'"$0" -c "print(1)" {redirection}', sys.executable, MOTRIX_NATIVE_HOST="isaac")
    assert done.stdout == "1\n"


@pytest.mark.parametrize("variable", ["MOTRIX_NATIVE_ISA", "MOTRIX_NATIVE_THREADS"])
def test_the_command_reports_a_bad_setting_in_one_line(variable):
    done = python("import _motrix_native_startup as startup; exit(startup.main())", ok=False, **{variable: "many"})
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch(f"motrix-native: error: {variable}: expected .*, got 'many'\n", done.stderr)
