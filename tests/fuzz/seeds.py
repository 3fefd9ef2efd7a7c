"""Small seeds and dictionaries for the fuzz targets, made from the test data and the sources."""

from __future__ import annotations

import gzip
import re
import struct
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
JOINT = b"\n<<next file>>\n"  # as in targets/logs.c
OF_EACH = 3  # records of each type that a thinned log keeps


def unpacked(path: Path) -> bytes:
    data = path.read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def binary_records(body: bytes, layouts: dict[int, list[list[bytes]]]) -> Iterator[bytes]:
    at = 0
    counts = {b"maxdim": 0, b"uuid_size": 0}
    while (fields := layouts.get(int.from_bytes(body[at : at + 4], "little"))) and at < len(body):
        start, at = at, at + 4
        for kind, width in fields:
            size = int(width)
            if kind in counts:
                counts[kind] = int.from_bytes(body[at : at + size], "little")
            dimensions = counts[b"maxdim"]
            repeats = {
                b"point": dimensions,
                b"array": 2 * dimensions,
                b"uuid": counts[b"uuid_size"],
            }
            at = body.find(0, at) + 1 or len(body) if size < 0 else at + size * repeats.get(kind, 1)
        yield body[start:at]


def thin_binary(log: bytes) -> bytes:
    preamble, _, body = log.partition(b"\n\n")
    layouts = {
        int(number): [field.split(b":")[-2:] for field in fields.split(b", ")]
        for number, fields in re.findall(rb"\{id:(\d+), (.*)\}", preamble)
    }
    return preamble + b"\n\n" + first_of_each(binary_records(body, layouts), lambda r: r[:4])


def thin_text(log: bytes) -> bytes:
    def shape(line: bytes) -> bytes:
        return re.split(rb"\d", line.partition(b"}: ")[2])[0].rstrip(b"abcdef")

    return first_of_each(iter(log.splitlines(keepends=True)), shape)


def first_of_each(records: Iterator[bytes], key: Callable[[bytes], bytes]) -> bytes:
    seen: Counter[bytes] = Counter()
    kept = []
    for record in records:
        seen[key(record)] += 1
        if seen[key(record)] <= OF_EACH:
            kept.append(record)
    return b"".join(kept)


def legion_runs(folders: list[Path]) -> Iterator[dict[str, list[bytes]]]:
    """Each recorded run's thinned logs, by their sort."""
    for run in sorted(run for folder in folders for run in folder.glob("legion/*/")):
        logs: dict[str, list[bytes]] = {"binary": [], "ascii": [], "spy": []}
        for path in sorted(path for path in run.iterdir() if path.is_file()):
            try:
                log = unpacked(path)
            except EOFError:
                continue
            if log.startswith(b"FileType: BinaryLegionProf"):
                logs["binary"].append(thin_binary(log))
            elif b"{legion_spy}" in log or b"{legion_prof}" in log:
                logs["spy" if b"{legion_spy}" in log else "ascii"].append(thin_text(log))
        yield logs


def generated(build: Path, *options: str) -> Iterator[bytes]:
    """Unlike thinned logs, these are whole: their events and messages all link up."""
    for shape in ("chain", "event-chain", "barrier", "stencil"):
        with tempfile.TemporaryDirectory() as folder:
            sizes = ["--steps", "1"] if shape == "stencil" else ["--records", "30", "--nodes", "2"]
            command = [str(build / "generate-legion"), "--shape", shape, *sizes, *options, folder]
            subprocess.run(command, check=True, capture_output=True)
            yield JOINT.join(path.read_bytes() for path in sorted(Path(folder).glob("prof_*")))


def legion_binary(build: Path, folders: list[Path]) -> list[bytes]:
    recorded = [JOINT.join(run["binary"][:2]) for run in legion_runs(folders) if run["binary"]]
    return [*recorded, gzip.compress(recorded[0], mtime=0), *generated(build)]


def legion_ascii(build: Path, folders: list[Path]) -> list[bytes]:
    recorded = [JOINT.join(run["ascii"][:2]) for run in legion_runs(folders) if run["ascii"]]
    return [*recorded, *generated(build, "--ascii")]


def spy(_: Path, folders: list[Path]) -> list[bytes]:
    runs = [run for run in legion_runs(folders) if run["spy"]]
    return [JOINT.join([run["spy"][0], *(run["binary"] + run["ascii"])[:2]]) for run in runs]


def massif(_: Path, folders: list[Path]) -> list[bytes]:
    files = [path.read_bytes()[:5000] for path in sorted(DATA.glob("massif/*/*"))]
    return [*files, JOINT.join(files[:2]), gzip.compress(files[0], mtime=0)]


def stored(_: Path, folders: list[Path]) -> list[bytes]:
    """For each file, three edits that change nothing: see targets/stored.c."""
    edits = b"".join(struct.pack("<HHIq", 2, column, 1, 1) for column in (5, 50, 100))
    return [bytes([file, 3]) + edits for file in range(7)]


def otf2(_: Path, folders: list[Path]) -> list[bytes]:
    """Each event file that targets/otf2.c can replace, after the byte that picks it."""
    target = (ROOT / "tests/fuzz/targets/otf2.c").read_text()
    listed = re.findall(r'\{"(\S+)", "(\d+\.evt)"\}', target)
    return [
        bytes([index]) + (DATA / run / "traces" / name).read_bytes()
        for index, (run, name) in enumerate(listed)
    ]


def files(pattern: str) -> Callable[[Path, list[Path]], list[bytes]]:
    return lambda *_: [path.read_bytes() for path in sorted(ROOT.glob(pattern))]


@dataclass
class Campaign:
    target: str
    seeds: Callable[[Path, list[Path]], list[bytes]]
    sources: str  # of the parser; its short string literals make the dictionary

    def dictionary(self) -> str:
        text = "".join(path.read_text() for path in sorted(ROOT.glob(self.sources)))
        literals = re.findall(r'"((?:[^"\\\n]|\\.)*)"', re.sub(r"#include.*|'\"'", "", text))
        words = {word for word in literals if re.fullmatch(r"[^\\%]{2,32}", word)}
        return "".join(f'"{word}"\n' for word in sorted(words) if word.isascii())


CAMPAIGNS = {
    "legion-binary": Campaign("logs", legion_binary, "io/legion/*.c"),
    "legion-ascii": Campaign("logs", legion_ascii, "io/legion/text_*.c"),
    "spy": Campaign("logs", spy, "io/legion/text_layouts.c"),
    "otf2": Campaign("otf2", otf2, "io/otf2/scan.c"),
    "massif": Campaign("logs", massif, "io/massif/*.c"),
    "stored": Campaign("stored", stored, "io/hdf5/layout.h"),
    "config": Campaign("config", files("configs/presets/*.ini"), "engine/api/options.c"),
    "rules": Campaign("rules", files("configs/*rules*"), "engine/compare/rules*.c"),
}
