LDLIBS = -pthread
TESTS = sell_test visit_test

all: $(TESTS)

$(TESTS): shop.o

check: $(TESTS:=.run)

%.run: %
	$(RUN) ./$<

clean:
	rm -f $(TESTS) *.o

.PHONY: all check clean
