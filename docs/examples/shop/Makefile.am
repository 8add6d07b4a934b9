AM_CFLAGS = -pthread

lib_LTLIBRARIES = libshop.la
libshop_la_SOURCES = shop.c shop.h

check_PROGRAMS = sell_test visit_test
LDADD = libshop.la
TESTS = $(check_PROGRAMS)
