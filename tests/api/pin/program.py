"""The tegel program, the environment variables and the switches. Only add to it: see CMakeLists.txt.

Usage: program.py TEGEL PLAIN CHECKED CXX, where PLAIN and CHECKED are builds of subject.cpp.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
TEGEL, PLAIN, CHECKED, CXX = sys.argv[1:]

FLAGS = {
    "": ["--version"],
    "run": [
        "-D A=1", "-I .", "--arch sm_80", "--device cpu", "-g", "--debugger gdb", "-o out", "--build-only",
        "--bounds-checks", "--resources", "--ptx",
    ],
    "check": [
        "-D A=1", "-I .", "--arch sm_80", "--json out", "--sample 1", "--resident 1", "--steps 1", "--barriers",
        "--sarif out", "--schedules 3", "--seed 1",
        "--debugger gdb",
    ],
    "profile": [
        "-D A=1", "-I .", "--arch sm_80", "--json out", "--sample 1", "--resident 1", "--steps 1", "--html out",
        "--sarif out", "--schedules 3", "--seed 1",
    ],
    "bundle": ["-D A=1", "-I .", "--arch sm_80", "-o out"],
    "puzzle": ["-D A=1", "-I .", "--arch sm_80", "--json out", "--list", "--init", "--init course", "--solution"],
    "layout": [
        "--offsets", "--svg out", "--color offset", "--color thread", "--color bank", "--element-bytes 2 --color bank",
        "--tile 4,3",
    ],
    "devices": [],
}  # fmt: skip

EXPRESSIONS = """
    (4,(2,3)):(1,(4,8)); (_4,_3):(_1,_10); ((4, 3):(1, 10)); 8:-1; (4,3); col_major(4,3); row_major(4,3);
    Sw<1,0,1> o A; Sw<1,0,1> o 8 o A; nest(A,A); flatten(A); mode_of(A,1); size(A); cosize(A); coalesce(A);
    drop_broadcast(A); compose(A,2:1); complement(A,48); right_inverse(A); left_inverse(A); recast(A,2,4);
    reshape(A,2,2,6); tile_to_shape(A,8,6); logical_divide(A,<2,3:2>); zipped_divide(A,[2,3]); tiled_divide(A,(2,3));
    flat_divide(A,by_mode(2,3)); logical_product(A,2); zipped_product(A,<2,3>); tiled_product(A,<2,3>);
    flat_product(A,<2,3>); blocked_product(A,A); raked_product(A,A)
"""

REPORT = "version errors warnings launches accesses shadow_bytes blocks checked_blocks sampled findings profile waits"
FINDING = "kind severity file line message notes kernel tensor coordinate thread block count threads parties"
PARTY = "file line action thread block"
LINE = "file line tensor is_shared operation requests cost ideal worst"
REQUEST = "bytes cost ideal phase_lanes ways offsets"


def call(*command, **variables):
    done = subprocess.run(
        command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    return done.returncode, done.stdout


class Pin(unittest.TestCase):
    def expect(self, status, words, *command, **variables):
        found, output = call(*command, **variables)
        self.assertEqual(found, status, f"{command}: {output}")
        self.assertIn(words, output, command)

    def expect_keys(self, keys, record):
        self.assertEqual(set(keys.split()) - set(record), set())

    def test_flags(self):
        # A command that gets as far as missing its file has taken its flags.
        self.assertNotIn("absent.cpp", call(TEGEL, "run", "absent.cpp", "--no-such-flag")[1])
        for command in ("run", "check", "profile", "bundle"):
            for flag in FLAGS[command]:
                missed = "'gdb' was not found" if "gdb" in flag and not shutil.which("gdb") else "absent.cpp"
                self.expect(2, missed, TEGEL, command, "absent.cpp", *flag.split())
        for flag in FLAGS["puzzle"][:4]:
            self.expect(2, "absent.cpp", TEGEL, "puzzle", "1", "absent.cpp", *flag.split())
        for flag in FLAGS["puzzle"][4:7]:
            self.expect(0, "", TEGEL, "puzzle", *flag.split())
        self.expect(2, "Puzzle 1", TEGEL, "puzzle", "1", "--solution", CXX="false")
        for flag in FLAGS["layout"]:
            self.expect(0, "", TEGEL, "layout", "(4,3):(1,4)", *flag.split())
        self.expect(0, "tegel ", TEGEL, "--version")
        self.expect(0, "cpu", TEGEL, "devices")
        for command in FLAGS:
            for flag in ("-h", "--help"):
                self.expect(0, "--help", TEGEL, *command.split(), flag)

    def test_layout(self):
        for expression in EXPRESSIONS.split(";"):
            self.expect(0, "", TEGEL, "layout", expression.strip().replace("A", "(4,6):(1,4)"))
        self.expect(0, "0 1 10 11", TEGEL, "layout", "(2,2):(1,10)", "--offsets")
        self.expect(1, "refused", TEGEL, "layout", "compose((4,3):(1,10), 4:3)")
        self.expect(2, "error", TEGEL, "layout", "(4,")

    def test_statuses(self):
        Path("status.cpp").write_text("int main(int count, char**) { return count > 1 ? 7 : 0; }\n")
        self.expect(0, "", TEGEL, "run", "status.cpp")
        self.expect(7, "", TEGEL, "run", "status.cpp", "--", "fail")
        self.expect(0, "main", TEGEL, "bundle", "status.cpp")
        for command in ("check", "profile"):
            self.expect(0, "", TEGEL, command, HERE / "subject.cpp")
            self.expect(1, "[race]", TEGEL, command, HERE / "subject.cpp", "--", "race")
            self.expect(3, "", TEGEL, command, "status.cpp", "--", "fail")
        self.expect(1, "Not solved", TEGEL, "puzzle", "1", "status.cpp")
        self.expect(1, "[race]", CHECKED, "race")

    def test_json(self):
        self.expect(1, "", TEGEL, "profile", HERE / "subject.cpp", "--json", "report.json", "--", "race")
        report = json.loads(Path("report.json").read_text())
        finding, line = report["findings"][0], report["profile"][0]
        self.assertEqual((report["version"], finding["kind"], finding["severity"]), (1, "race", "error"))
        self.expect_keys(REPORT, report)
        self.expect_keys(FINDING, finding)
        self.expect_keys(PARTY, finding["parties"][0])
        self.expect_keys(LINE, line)
        self.expect_keys(REQUEST, line["worst"])

    def test_defaults_that_no_static_assert_can_read(self):
        self.expect(0, "defaults 32 250000000 0 0 0", PLAIN)

    def test_variables_of_programs(self):
        self.expect(4, "abacus", PLAIN, TEGEL_DEVICE="abacus")
        self.expect(0, "units 3", PLAIN, TEGEL_THREADS="3")
        self.expect(0, "shared 65536", PLAIN, TEGEL_ARCH="sm_75")
        self.expect(0, "units 5", CHECKED, TEGEL_CHECK_RESIDENT="5")
        self.expect(1, "[deadlock]", CHECKED, TEGEL_CHECK_STEPS="1")
        self.expect(0, "", CHECKED, TEGEL_CHECK_SAMPLE="1", TEGEL_CHECK_PROFILE="1", TEGEL_CHECK_JSON="own.json")
        self.expect(0, "", CHECKED, TEGEL_CHECK_SCHEDULES="0", TEGEL_CHECK_SEED="1")
        report = json.loads(Path("own.json").read_text())
        self.assertTrue(report["sampled"] and report["profile"])

    def test_variables_of_tegel(self):
        Path("empty.cpp").write_text("int main() {}\n")
        self.expect(0, "", TEGEL, "run", "empty.cpp", TEGEL_CACHE_DIR=os.path.abspath("kept"))
        self.assertTrue(any(Path("kept").iterdir()))
        self.expect(2, "no-such-compiler", TEGEL, "run", "empty.cpp", CXX="no-such-compiler")
        self.expect(2, "no-such-nvcc", TEGEL, "run", "empty.cpp", "--ptx", CUDACXX="no-such-nvcc")
        self.expect(0, "no-such-loader", TEGEL, "devices", TEGEL_OPENCL_LIBRARY="./no-such-loader.so")

    def test_variables_that_need_other_tools(self):
        sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.cpp"))
        for name in (
            "TEGEL_OPENCL_HOME",
            "TEGEL_OPENCL_WARPS",
            "TEGEL_NVRTC",
            "TEGEL_LOG",
            "TEGEL_CACHE_SIZE",
            "CUDA_HOME",
            "XDG_CACHE_HOME",
            "XDG_DATA_HOME",
        ):
            self.assertTrue(f'"{name}"' in sources, f"nothing reads {name}")

    def test_switches(self):
        # cuda.cu has TEGEL_CUDA_ONLY.
        Path("header.cpp").write_text("#include <tegel/tegel.hpp>\n")
        preprocess = [CXX, "-std=c++20", f"-I{ROOT / 'include'}", "-E", "-P", "header.cpp"]
        results = [call(*preprocess, f"-D{name}") for name in ("NOTHING", "TEGEL_BOUNDS_CHECKS", "TEGEL_REAL_THREADS")]
        self.assertEqual([status for status, _ in results], [0, 0, 0])
        self.assertEqual(len(set(results)), 3, "a switch changes nothing")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(TEGEL_DEVICE="cpu", TEGEL_CACHE_DIR=f"{folder}/cache")
        unittest.main(argv=sys.argv[:1])
