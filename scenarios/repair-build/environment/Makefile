CFLAGS = -Wall
LDFLAGS = -lm
OBJECTS = main.o

orbit: $(OBJECTS)
	$(CC) $(LDFLAGS) -o $@ $(OBJECTS)

version.h:
        echo '#define VERSION "'$$(cat VERSION)'"' >$@

clean:
	rm -f orbit *.o *.h
