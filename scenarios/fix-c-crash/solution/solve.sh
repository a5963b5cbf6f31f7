#!/bin/bash
set -eu

python3 - <<'PYTHON'
source = open("tally.c").read()
for old, new in [
    # Growing the array moves it, so the buckets must point at entries that are allocated singly.
    ("struct entry* entries;", "struct entry** entries;"),
    ("= &entries[entry_count++];", "= entries[entry_count++] = malloc(sizeof *added);"),
    ("entries[i].", "entries[i]->"),
    # The word's buffer grows too, and keeps room for the terminator.
    ("char word[64];", "size_t capacity = 64;\n  char* word = malloc(capacity);"),
    (
        "      word[length++]",
        "      if (length + 1 == capacity) word = realloc(word, capacity *= 2);\n      word[length++]",
    ),
]:
    source = source.replace(old, new)
open("tally.c", "w").write(source)
PYTHON
