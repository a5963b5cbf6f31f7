"""Builds the program with AddressSanitizer and compares its counts with Python's."""

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

LETTERS = bytes.maketrans(b"0123456789", b"abcdefghij")
TEXTS = {
    "no text": b"",
    "mixed text": b"It's 9\xc3\xa9\0IT, it",
    "words of every length": b" ".join(b"x" * length for length in range(1, 300)),
    "a very long word": b"Ab" * 100_000,
    "many words": b" ".join(b"%d" % (n % 21_000) for n in range(22_000)).translate(LETTERS),
}

folder = Path(tempfile.mkdtemp())
folder.chmod(0o777)
build = ["gcc", "-fsanitize=address", "/app/tally.c", "-o", str(folder / "tally")]
subprocess.run(build, user="nobody", check=True, timeout=30)

for name, text in TEXTS.items():
    output = subprocess.check_output(
        [folder / "tally"],
        input=text,
        env={"ASAN_OPTIONS": "detect_leaks=0:symbolize=0"},
        user="nobody",
        timeout=15,
    )
    counts = Counter(re.findall(rb"[a-z]+", text.lower()))
    expected = b"".join(b"%d %s\n" % (count, word) for word, count in counts.items())
    assert output == expected, f"wrong counts for {name}"
    print(f"right counts for {name}")
