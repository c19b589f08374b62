"""Rewrites the word lists in this folder from stock compilers.

Usage: collect.py --llvm PREFIX... --other FILE...

A PREFIX is an LLVM installation with clang, lld, MLIR and flang. The other files are GCC's cc1plus and rustc's
librustc_driver. `crash/src/upstream/words.rs` splits names in the same way.
"""

import argparse
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

PIECE = re.compile(r"[A-Z]?[a-z]+[0-9]*|[A-Z]+(?![a-z])[0-9]*")
OPTION = re.compile(r"(?m)^\s*[-/=]+([A-Za-z][\w+.:-]*)")
SENTENCE = re.compile(r"[A-Za-z'`]{2,},? [a-z']{2,},? [A-Za-z'`]{2,}|^[A-Za-z]{3,} [A-Za-z]{3,}")
NAMESPACES = ("llvm", "clang", "mlir", "lld", "Fortran", "fir", "polly")
WITH_VALUES = "std stdlib fveclib ffp-contract ffp-model fvisibility fcf-protection flto ftls-model mfloat-abi".split()


def output(*command: object, text: str = "") -> str:
    done = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True, errors="replace")
    return done.stdout + done.stderr


def words(texts: Iterable[str]) -> set[str]:
    """Each word, and each piece of one in camel case, in lower case and without the digits at its end."""
    found = set()
    for word in re.findall(r"[A-Za-z0-9]+", " ".join(texts)):
        is_one_case = word.islower() or word.isupper()
        found.update(piece.lower().rstrip("0123456789") for piece in ([word] if is_one_case else PIECE.findall(word)))
    return {word for word in found if 1 < len(word) <= 24 and word[0].isalpha()}


def names_of_options(tools: Path) -> Iterator[str]:
    for tool in ("opt", "llc", "mlir-opt", "mlir-translate", "fir-opt", "flang", "clang", "clang-cl"):
        if (tools / tool).exists():
            yield from OPTION.findall(output(tools / tool, "--help-hidden"))
    if (tools / "ld.lld").exists():
        yield from OPTION.findall(output(tools / "ld.lld", "--help"))
    if (tools / "clang-tidy").exists():
        yield output(tools / "clang-tidy", "--list-checks", "--checks=*")
    yield from OPTION.findall(output(tools / "clang", "-cc1", "--help-hidden"))
    yield from (output(tools / "clang", f"--autocomplete=-{option}=") for option in WITH_VALUES)
    yield from re.findall(r"(?m)^  (\S+)", output(tools / "clang", "-cc1", "-analyzer-checker-help"))
    yield output(tools / "opt", "--print-passes")
    for target in re.findall(r"(?m)^ +(\S+) +- ", output(tools / "llc", "--version")):
        yield target
        yield from re.findall(r"(?m)^  (\S+) +- ", output(tools / "llc", f"-march={target}", "-mcpu=help"))
        for options in (["-O0"], ["-O3"], ["-global-isel"]):
            yield output(tools / "llc", f"-march={target}", "-debug-pass=Structure", "-o", "/dev/null", *options).split("\n", 1)[-1]


def libraries(prefix: Path) -> list[Path]:
    names = ("lib/libLLVM*.so*", "lib/libclang-cpp.so*", "lib/libMLIR.so*", "bin/flang", "bin/lld", "bin/clang-tidy")
    return sorted({file.resolve() for name in names for file in prefix.glob(name)})


def strings_in(file: Path) -> list[str]:
    lines = output("strings", "-d", "-n", "6", file).split("\n")
    # Rust's strings have no end mark and run together, so only a word between two spaces is surely whole.
    is_whole = re.compile(r"(?<= )[A-Za-z]+(?=[,.:]? )|compiler/rustc_\w+/src")
    return [" ".join(is_whole.findall(line)) for line in lines] if "rustc" in file.name else lines


def write(name: str, found: set[str]) -> None:
    Path(__file__).with_name(name).write_text("".join(f"{word}\n" for word in sorted(found)))


parser = argparse.ArgumentParser()
parser.add_argument("--llvm", nargs="+", type=Path, required=True)
parser.add_argument("--other", nargs="+", type=Path, required=True)
given = parser.parse_args()
own_files = [file for prefix in given.llvm for file in libraries(prefix)]
strings = [line for file in own_files + given.other for line in strings_in(file)]
symbols = "\n".join(output("nm", "-DC", "--defined-only", file) for file in own_files)

pass_classes = re.findall(r"\b(?:llvm|mlir)::(?:\w+::)*([A-Z]\w+Pass)\b", symbols + "\n".join(strings))
options = words(name for prefix in given.llvm for name in names_of_options(prefix / "bin")) | words(pass_classes)
write("options.txt", options)
write("messages.txt", words(line for line in strings if SENTENCE.search(line)) - options)

qualified = re.findall(rf"\b(?:{'|'.join(NAMESPACES)})((?:::\w+)+)::", symbols)
nested = {part for name in set(qualified) for part in name.split("::") if part.islower() and not re.search(r"\d.*_|_.*\d", part)}
write("namespaces.txt", nested | set(re.findall(r"compiler/(rustc_[a-z_0-9]+)/src", "\n".join(strings))))
