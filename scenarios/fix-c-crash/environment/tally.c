// Prints each word of standard input with its count, in the order of first appearance, as
// "COUNT WORD". A word is a run of ASCII letters, and is counted and printed in lower case.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { bucket_count = 4096 };

struct entry {
  char* word;
  long count;
  struct entry* next_in_bucket;
};

static struct entry* buckets[bucket_count];
static struct entry* entries;
static size_t entry_count;
static size_t entry_capacity = 256;

static void count_word(const char* word) {
  unsigned hash = 0;
  for (const char* letter = word; *letter; ++letter) hash = hash * 31 + *letter;
  struct entry** bucket = &buckets[hash % bucket_count];

  for (struct entry* entry = *bucket; entry; entry = entry->next_in_bucket) {
    if (strcmp(entry->word, word) == 0) {
      ++entry->count;
      return;
    }
  }
  if (entry_count == entry_capacity) {
    entry_capacity *= 2;
    entries = realloc(entries, entry_capacity * sizeof *entries);
  }
  struct entry* added = &entries[entry_count++];
  *added = (struct entry){strdup(word), 1, *bucket};
  *bucket = added;
}

int main(void) {
  entries = malloc(entry_capacity * sizeof *entries);
  char word[64];
  size_t length = 0;
  int next;
  do {
    next = getchar();
    if (isalpha(next)) {
      word[length++] = tolower(next);
    } else if (length > 0) {
      word[length] = '\0';
      count_word(word);
      length = 0;
    }
  } while (next != EOF);

  for (size_t i = 0; i < entry_count; ++i) printf("%ld %s\n", entries[i].count, entries[i].word);
}
