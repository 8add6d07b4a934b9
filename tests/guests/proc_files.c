/* Whether /proc, /sys and /dev agree with what the calls say. The values themselves differ from one
 * machine to the next. */
#include "tests/guests/answers.h"

#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

static char text[1 << 18];
static size_t text_size;
static sem_t started, released;
static pid_t other_thread;

__attribute__((format(printf, 1, 2))) static const char *path(const char *format, ...)
{
    static char bytes[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(bytes, sizeof bytes, format, arguments);
    va_end(arguments);
    return bytes;
}

static const char *contents(const char *name)
{
    const int file = open(name, O_RDONLY);
    text_size = 0;
    for (ssize_t size = 0; (size = read(file, text + text_size, 1000)) > 0;) {
        text_size += (size_t)size;
    }
    text[text_size] = '\0';
    close(file);
    return text;
}

static const char *target(const char *name)
{
    const ssize_t size = readlink(name, text, sizeof text - 1);
    text[size < 0 ? 0 : size] = '\0';
    return text;
}

static long number_after(const char *name, const char *label, int base)
{
    const char *found = strstr(contents(name), label);
    return found == NULL ? -1 : strtol(found + strlen(label), NULL, base);
}

/* Counted from 1, as proc(5) does, and from the third on. */
static const char *stat_field(pid_t id, int number)
{
    const char *field = strrchr(contents(path("/proc/%d/stat", id)), ')');
    for (int at = 2; at < number && field != NULL; at++) {
        field = strchr(field + 1, ' ');
    }
    return field == NULL ? "" : field + 1;
}

static long stat_number(pid_t id, int number)
{
    return strtol(stat_field(id, number), NULL, 10);
}

/* The entries whose name begins so and ends in a digit. */
static long count_numbered(const char *name, const char *start)
{
    DIR *folder = opendir(name);
    long count = 0;
    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        count += strncmp(entry->d_name, start, strlen(start)) == 0 &&
                 strchr("0123456789", entry->d_name[strlen(entry->d_name) - 1]) != NULL;
    }
    return folder == NULL || closedir(folder) < 0 ? -1 : count;
}

static void show_mapping_of(const void *address)
{
    uintptr_t last_end = 0;
    for (char *line = strtok((char *)contents("/proc/self/maps"), "\n"); line != NULL;
         line = strtok(NULL, "\n")) {
        char *rest = NULL;
        const uintptr_t start = strtoul(line, &rest, 16);
        const uintptr_t end = strtoul(rest + 1, &rest, 16);
        const char *name = strrchr(line, '/') != NULL ? strrchr(line, '/') : strchr(line, '[');
        if (start < last_end || (start <= (uintptr_t)address && (uintptr_t)address < end)) {
            printf("%.5s %s\n", rest, start < last_end ? "out of order" : name == NULL ? "" : name);
        }
        last_end = end;
    }
}

static void own_process(char **words)
{
    SHOW(strtol(target("/proc/self"), NULL, 10) == getpid());
    SHOW(strcmp(target("/proc/self/exe"), realpath(words[0], (char[PATH_MAX]){""})) == 0);
    SHOW(strcmp(target("/proc/self/cwd"), getcwd((char[PATH_MAX]){""}, PATH_MAX)) == 0);
    SHOW(strcmp(contents("/proc/self/cmdline"), words[0]) == 0);
    puts(text + strlen(words[0]) + 1);
    SHOW(strcmp(contents("/proc/self/environ"), environ[0]) == 0);
    printf("%s", contents("/proc/self/comm"));
    SHOW(stat_number(getpid(), 4) == getppid() && stat_number(getpid(), 5) == getpgrp());
    SHOW(*stat_field(getpid(), 3) == 'R' && *stat_field(getpid(), 52) == '0');
    SHOW(stat_number(getpid(), 23) == strtol(contents("/proc/self/statm"), NULL, 10) * 4096);
    SHOW(number_after("/proc/self/status", "\nPid:", 10) == getpid());
    SHOW(number_after("/proc/self/status", "Uid:", 10) == getuid());
    SHOW(number_after("/proc/self/status", "VmRSS:", 10) > 0);
    signal(SIGUSR2, SIG_IGN);
    SHOW(number_after("/proc/self/status", "SigIgn:", 16) >> (SIGUSR2 - 1) & 1);
    SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){200, 300}));
    printf("%.79s\n", strstr(contents("/proc/self/limits"), "Max open files"));
    contents("/proc/self/auxv");
    for (size_t at = 0; at < text_size; at += sizeof(Elf64_auxv_t)) {
        Elf64_auxv_t entry;
        memcpy(&entry, text + at, sizeof entry);
        if (entry.a_type == AT_ENTRY || entry.a_type == AT_NULL) {
            SHOW(entry.a_un.a_val == getauxval(entry.a_type));
        }
    }
    SHOW(open("/proc/self/nothing", O_RDONLY));
    SHOW(open("/proc/0", O_RDONLY));
    SHOW(open("/proc/self/stat/", O_RDONLY));
}

static void memory(void)
{
    const int file = open("mapped", O_RDWR | O_CREAT, 0600);
    SHOW(write(file, "a", 1));
    show_mapping_of(&file);
    void *block = calloc(1, 1);
    show_mapping_of(block);
    free(block);
    show_mapping_of("a constant");
    show_mapping_of(mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0));
    show_mapping_of(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file, 0));
    show_mapping_of(mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0));
    SHOW(number_after("/proc/self/smaps", "\nSize:", 10));
    pthread_attr_t attributes;
    char *bottom = NULL;
    size_t size = 0;
    SHOW(pthread_getattr_np(pthread_self(), &attributes));
    pthread_attr_getstack(&attributes, (void **)&bottom, &size);
    SHOW(bottom < (char *)&size && (char *)&size < bottom + size);

    /* A file that is kept open shows news when it is read from its start. */
    const int kept = open("/proc/self/statm", O_RDONLY);
    char sizes[2][64] = {"", ""};
    read(kept, sizes[0], sizeof sizes[0] - 1);
    show_mapping_of(mmap(NULL, 7 * 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    SHOW(lseek(kept, 0, SEEK_SET) + (read(kept, sizes[1], sizeof sizes[1] - 1) > 0));
    SHOW(strtol(sizes[1], NULL, 10) - strtol(sizes[0], NULL, 10));
}

static void descriptors(void)
{
    const long before = count_numbered("/proc/self/fd", "");
    int ends[2];
    SHOW(pipe(ends) + count_numbered("/proc/self/fd", "") - before);
    printf("%.6s\n", target(path("/proc/self/fd/%d", ends[0])));
    SHOW(write(open(path("/dev/fd/%d", ends[1]), O_WRONLY), "abc", 3));
    SHOW(read(ends[0], text, 10));
    puts(target(path("/proc/self/fd/%d", open("/dev/zero", O_RDONLY))));
    const int file = open("gone", O_RDWR | O_CREAT, 0600);
    SHOW(write(file, "kept", 4) + unlink("gone"));
    puts(strrchr(target(path("/proc/self/fd/%d", file)), '/'));
    puts(contents(path("/proc/self/fd/%d", file)));
    SHOW(close(file) + access(path("/proc/self/fd/%d", file), F_OK));
    SHOW(access("/proc/self/cwd/mapped", F_OK));
}

static void *wait_for_release(void *unused)
{
    other_thread = gettid();
    const char *own = path("%d/task/%d", getpid(), gettid());
    SHOW(strcmp(target("/proc/thread-self"), own) == 0);
    sem_post(&started);
    sem_wait(&released);
    char name[16];
    pthread_getname_np(pthread_self(), name, sizeof name);
    puts(name);
    return unused;
}

static void threads(void)
{
    pthread_t thread;
    char name[16];
    sem_init(&started, 0, 0);
    sem_init(&released, 0, 0);
    pthread_create(&thread, NULL, wait_for_release, NULL);
    sem_wait(&started);
    SHOW(count_numbered("/proc/self/task", ""));
    SHOW(stat_number(getpid(), 20));
    SHOW(pthread_setname_np(thread, "a long name"));
    SHOW(pthread_setname_np(thread, "renamed"));
    SHOW(pthread_getname_np(thread, name, sizeof name));
    puts(name);
    SHOW(number_after(path("/proc/self/task/%d/status", other_thread), "Tgid:", 10) == getpid());
    SHOW(strtol(contents(path("/proc/self/task/%d/stat", other_thread)), NULL, 10) == other_thread);
    sem_post(&released);
    pthread_join(thread, NULL);
}

static void another_process(char **words)
{
    int ends[2];
    pipe(ends);
    const pid_t child = fork();
    if (child == 0) {
        words[1][0] = '#';
        write(ends[1], "", 1);
        pause();
    }
    read(ends[0], text, 1);
    puts(contents(path("/proc/%d/cmdline", child)) + strlen(words[0]) + 1);
    puts(words[1]);
    SHOW(stat_number(child, 4) == getpid());
    SHOW(access(path("/proc/self/task/%d", child), F_OK));
    const int kept = open(path("/proc/%d/stat", child), O_RDONLY);
    kill(child, SIGKILL);
    SHOW(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT));
    SHOW(*stat_field(child, 3) == 'Z');
    SHOW(*contents(path("/proc/%d/cmdline", child)) + *contents(path("/proc/%d/maps", child)));
    SHOW(readlink(path("/proc/%d/exe", child), text, 1));
    SHOW(wait(NULL) == child);
    SHOW(access(path("/proc/%d", child), F_OK));
    SHOW(read(kept, text, 1));
}

static void machine(void)
{
    struct utsname names;
    uname(&names);
    SHOW(strcmp(contents("/proc/sys/kernel/hostname"), path("%s\n", names.nodename)));
    SHOW(strstr(contents("/proc/version"), names.release) != NULL);
    SHOW(number_after("/proc/meminfo", "MemTotal:", 10) == sysconf(_SC_PHYS_PAGES) * 4);
    const long last = sysconf(_SC_NPROCESSORS_ONLN) - 1;
    SHOW(strstr(contents("/proc/cpuinfo"), path("processor\t: %ld\n", last)) != NULL);
    SHOW(strstr(contents("/proc/stat"), path("\ncpu%ld ", last + 1)) == NULL);
    SHOW(count_numbered("/sys/devices/system/cpu", "cpu") > last);
    SHOW(strtol(contents("/proc/sys/kernel/pid_max"), NULL, 10) > getpid());
    SHOW(strstr(contents("/proc/mounts"), " /proc proc ") != NULL);
    SHOW(getloadavg((double[3]){0}, 3));
    const double before = strtod(contents("/proc/uptime"), NULL);
    usleep(30000);
    SHOW(strtod(contents("/proc/uptime"), NULL) > before);
    char first[40];
    snprintf(first, sizeof first, "%.39s", contents("/proc/sys/kernel/random/uuid"));
    SHOW(strlen(first) + (first[14] == '4') + (first[23] == '-'));
    SHOW(strcmp(first, contents("/proc/sys/kernel/random/uuid")) != 0);
    SHOW(setsid() > 0);
    SHOW(open("/dev/tty", O_RDWR));
    const char *name = path("/backtick-test-%d", getpid());
    SHOW(shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600) >= 0 && shm_unlink(name) == 0);
}

int main(int count, char **words)
{
    if (count != 2) {
        return 2;
    }
    own_process(words);
    memory();
    descriptors();
    threads();
    another_process(words);
    /* The leader of a group cannot start a session. */
    if (fork() == 0) {
        machine();
        return 0;
    }
    SHOW(wait(NULL) > 0);
    return 0;
}
