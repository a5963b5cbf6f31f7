CFLAGS = -Wall -MMD -MP
LDLIBS = -lm
OBJECTS = main.o period.o

orbit: $(OBJECTS)
	$(CC) -o $@ $^ $(LDLIBS)

# The compiler lists the other headers, but this one must exist before it first runs.
main.o: version.h
-include $(OBJECTS:.o=.d)

version.h: VERSION
	printf '#define VERSION "%s"\n' "$$(cat $<)" >$@

.PHONY: clean
clean:
	rm -f orbit version.h *.o *.d
