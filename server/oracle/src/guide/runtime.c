/* Linked into the C and the Rust that guide a search. It notes in a shared map what the program
 * runs and compares, and it can serve runs by forking, which spares each the cost of starting.
 * Without FERRY_GUIDE_MAP it does nothing. map.rs and server.rs hold the other ends. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Each shared library has hooks of its own, so that a place does not depend on where it is loaded. */
#define HOOK __attribute__((visibility("hidden")))
#define INLINE static inline __attribute__((always_inline))
#define CALLER ((uint32_t)((char *)__builtin_return_address(0) - __ehdr_start))

enum { PLACES = 1 << 16, MAX_MARKS = 1 << 15, MAX_MISSES = 1 << 12, TEXT = 28, MISSES_PER_PLACE = 3 };
enum { BYTES_PER_BLOCK = 16 };
enum { BLOCK, EQUAL, JUST_BELOW, JUST_ABOVE, BELOW, ABOVE, MATCH };
enum { INTEGERS, FLOATS, TEXTS };

struct mark {
    uint16_t place, is_block;
    uint32_t address;
};

struct miss {
    uint16_t place;
    uint8_t kind, is_constant, lengths[2], unused[2], operands[2][TEXT];
};

struct map {
    uint64_t fuel, work;
    uint32_t wants_misses, mark_count, miss_count, unused;
    uint8_t counts[PLACES], missed[PLACES];
    struct mark marks[MAX_MARKS];
    struct miss misses[MAX_MISSES];
};

extern char __ehdr_start[] HOOK;
extern char _edata[] __attribute__((weak));
#ifdef FERRY_SHARED
/* A version script cannot hide a symbol that is undefined. A program with no hooks lacks this one. */
extern struct map *ferry_guide_map __attribute__((weak));
#define map (&ferry_guide_map ? ferry_guide_map : NULL)
#else
__attribute__((weak, visibility("default"))) struct map *ferry_guide_map;
#define map ferry_guide_map
#endif

INLINE uint16_t place_of(uint32_t address, uint32_t way) {
    return ((uint64_t)way << 32 | address) * 0x9E3779B97F4A7C15u >> 48;
}

static void add_mark(uint16_t place, uint32_t address, int is_block) {
    if (__atomic_exchange_n(&map->counts[place], 1, __ATOMIC_RELAXED))
        return;
    uint32_t index = __atomic_fetch_add(&map->mark_count, 1, __ATOMIC_RELAXED);
    if (index < MAX_MARKS)
        map->marks[index] = (struct mark){place, is_block, address};
}

INLINE void reach(uint32_t address, uint32_t way) {
    uint16_t place = place_of(address, way);
    uint8_t count = map->counts[place];
    if (!count)
        add_mark(place, address, way == BLOCK);
    else if (way == BLOCK && count < 255)
        map->counts[place] = count + 1;
}

static void add_miss(uint16_t place, int kind, int is_constant, const void *have, size_t have_length,
                     const void *want, size_t want_length) {
    if (map->counts[place] || map->missed[place] >= MISSES_PER_PLACE)
        return;
    map->missed[place]++;
    uint32_t index = __atomic_fetch_add(&map->miss_count, 1, __ATOMIC_RELAXED);
    if (index >= MAX_MISSES)
        return;
    struct miss *miss = &map->misses[index];
    *miss = (struct miss){place, kind, is_constant, {have_length, want_length}};
    memcpy(miss->operands[0], have, have_length);
    memcpy(miss->operands[1], want, want_length);
}

HOOK void __sanitizer_cov_trace_pc(void) {
    if (!map)
        return;
    if (++map->work > map->fuel)
        _exit(1);
    reach(CALLER, BLOCK);
}

/* Addresses differ from run to run, and say nothing of the input. */
INLINE int is_address(int64_t value) {
    return (uint64_t)value >> 46 == 1;
}

/* A side that is one away counts apart, which leads a search to both sides of every limit. */
INLINE void compare(uint32_t address, int64_t have, int64_t want, int is_constant) {
    if (!map || is_address(have) || is_address(want))
        return;
    uint64_t gap = (uint64_t)have - (uint64_t)want;
    reach(address, !gap ? EQUAL : gap == 1 ? JUST_ABOVE : !~gap ? JUST_BELOW : have < want ? BELOW : ABOVE);
    if (map->wants_misses)
        add_miss(place_of(address, EQUAL), INTEGERS, is_constant, &have, 8, &want, 8);
}

#define COMPARISONS(bytes, type)                                                                   \
    HOOK void __sanitizer_cov_trace_cmp##bytes(type a, type b) { compare(CALLER, a, b, 0); }        \
    HOOK void __sanitizer_cov_trace_const_cmp##bytes(type a, type b) { compare(CALLER, b, a, 1); }
COMPARISONS(1, uint8_t)
COMPARISONS(2, uint16_t)
COMPARISONS(4, int32_t)
COMPARISONS(8, int64_t)

INLINE void compare_floats(uint32_t address, double have, double want) {
    if (!map)
        return;
    reach(address, have == want ? EQUAL : have < want ? BELOW : have > want ? ABOVE : MATCH);
    if (map->wants_misses)
        add_miss(place_of(address, EQUAL), FLOATS, 0, &have, 8, &want, 8);
}

HOOK void __sanitizer_cov_trace_cmpf(float a, float b) { compare_floats(CALLER, a, b); }
HOOK void __sanitizer_cov_trace_cmpd(double a, double b) { compare_floats(CALLER, a, b); }

/* `cases` holds their number, their width, and then each. */
HOOK void __sanitizer_cov_trace_switch(uint64_t value, uint64_t *cases) {
    for (uint64_t index = 0; map && index < cases[0]; index++) {
        uint64_t *want = &cases[2 + index];
        if (value == *want)
            reach(CALLER, MATCH + index);
        else if (map->wants_misses)
            add_miss(place_of(CALLER, MATCH + index), INTEGERS, 1, &value, 8, want, 8);
    }
}

INLINE int is_literal(const char *text) {
    return __ehdr_start <= text && text < _edata;
}

/* One call may go through a table of words, so each literal is a place of its own. */
static int compare_texts(uint32_t address, const char *have, const char *want, size_t most,
                         int ends_at_nul, int result) {
    if (!map || (result && !map->wants_misses))
        return result;
    if (is_literal(have)) {
        const char *literal = have;
        have = want;
        want = literal;
    }
    most = most < TEXT ? most : TEXT;
    size_t have_length = ends_at_nul ? strnlen(have, most) : most;
    size_t want_length = ends_at_nul ? strnlen(want, most) : most;
    uint32_t way = MATCH;
    for (size_t at = 0; is_literal(want) && at < want_length; at++)
        way = way * 33 + (uint8_t)want[at];
    if (!result)
        reach(address, way);
    else
        add_miss(place_of(address, way), TEXTS, is_literal(want), have, have_length, want, want_length);
    return result;
}

#define WRAP_UNBOUNDED(name)                                                                       \
    int __real_##name(const char *, const char *);                                                 \
    HOOK int __wrap_##name(const char *a, const char *b) {                                         \
        return compare_texts(CALLER, a, b, TEXT, 1, __real_##name(a, b));                          \
    }
#define WRAP_BOUNDED(name, ends_at_nul)                                                            \
    int __real_##name(const char *, const char *, size_t);                                         \
    HOOK int __wrap_##name(const char *a, const char *b, size_t most) {                            \
        return compare_texts(CALLER, a, b, most, ends_at_nul, __real_##name(a, b, most));          \
    }
WRAP_UNBOUNDED(strcmp)
WRAP_UNBOUNDED(strcasecmp)
WRAP_BOUNDED(strncmp, 1)
WRAP_BOUNDED(strncasecmp, 1)
WRAP_BOUNDED(memcmp, 0)
WRAP_BOUNDED(bcmp, 0)

/* Copying counts as work, or a loop that doubles a string would look cheap. Only the C is wrapped. */
void *__real_memcpy(void *, const void *, size_t) __attribute__((weak));

HOOK void *__wrap_memcpy(void *to, const void *from, size_t length) {
    if (map)
        map->work += length / BYTES_PER_BLOCK;
    return __real_memcpy(to, from, length);
}

/* Rust seeds its hash tables with this, and their code would run differently each time. */
HOOK ssize_t __wrap_getrandom(void *buffer, size_t length, unsigned flags) {
    static uint8_t next;
    if (!map)
        return syscall(SYS_getrandom, buffer, length, flags);
    for (size_t at = 0; at < length; at++)
        ((uint8_t *)buffer)[at] = next = next * 5 + 1;
    return length;
}

#ifndef FERRY_SHARED

enum { READY = 0x79726566, MAX_STRINGS = 1 << 18, MAX_WORDS = 1 << 12, MAX_STREAM = 8 << 20 };
enum { ENDED, TIMED_OUT, WROTE_TOO_MUCH };

/* The strings that follow are the folder, the arguments and the variables. Then comes stdin. */
struct request {
    uint32_t argument_count, variable_count, strings_length, stdin_length, processor_ms, clock_ms, umask;
    uint32_t core;
};

/* stdout and stderr follow. */
struct reply {
    uint32_t status, ending, has_orphans, stdin_read, lengths[2];
};

static void transfer(int fd, void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        char *rest = (char *)bytes + done;
        ssize_t moved = fd ? write(fd, rest, length - done) : read(fd, rest, length - done);
        if (moved <= 0)
            _exit(0);
        done += moved;
    }
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Feeds the child and collects what it writes, until it ends or is stopped. */
static struct reply supervise(pid_t child, const struct request *request, int pipes[3][2], char *streams[3]) {
    struct reply reply = {0};
    struct pollfd fds[4] = {{pipes[0][1], POLLOUT}, {pipes[1][0], POLLIN}, {pipes[2][0], POLLIN},
                            {syscall(SYS_pidfd_open, child, 0), POLLIN}};
    int64_t deadline = now_ms() + request->clock_ms;
    uint32_t fed = 0;
    for (int has_ended = 0; reply.ending == ENDED;) {
        if (fds[0].fd >= 0) {
            ssize_t written = write(fds[0].fd, streams[0] + fed, request->stdin_length - fed);
            fed += written > 0 ? written : 0;
            if (fed == request->stdin_length) {
                close(fds[0].fd);
                fds[0].fd = -1;
            }
        }
        int64_t left = deadline - now_ms();
        if (!has_ended && (left <= 0 || poll(fds, 4, left) == 0))
            reply.ending = TIMED_OUT;
        has_ended = fds[3].revents != 0;
        int has_more = 0;
        for (int stream = 1; stream <= 2; stream++) {
            uint32_t *length = &reply.lengths[stream - 1];
            if (fds[stream].fd < 0 || !(fds[stream].revents || has_ended))
                continue;
            ssize_t got = read(fds[stream].fd, streams[stream] + *length, MAX_STREAM - *length);
            if (got <= 0)
                fds[stream].fd = -1;
            else if ((*length += got) == MAX_STREAM)
                reply.ending = WROTE_TOO_MUCH;
            has_more |= got > 0;
        }
        if (has_ended && !has_more)
            break;
    }
    int status = 0, unread = 0;
    if (reply.ending != ENDED)
        kill(child, SIGKILL);
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
        reply.ending = TIMED_OUT;
    ioctl(pipes[0][0], FIONREAD, &unread);
    reply.status = status;
    reply.stdin_read = fed - unread;
    reply.has_orphans = waitpid(-1, NULL, WNOHANG) != -1;
    int used[] = {fds[0].fd, fds[3].fd, pipes[0][0], pipes[1][0], pipes[2][0]};
    for (int index = 0; index < 5; index++)
        close(used[index]);
    return reply;
}

/* Makes the child look like a program that was just started. */
static char **enter(const struct request *request, char *strings, int pipes[3][2]) {
    static char *arguments[MAX_WORDS + 1];
    setpgid(0, 0);
    umask(request->umask);
    for (int stream = 0; stream < 3; stream++) {
        dup2(pipes[stream][stream > 0], stream);
        close(pipes[stream][0]);
        close(pipes[stream][1]);
    }
    if (chdir(strings) != 0)
        _exit(126);
    for (uint32_t index = 0; index < request->argument_count; index++)
        arguments[index] = strings += strlen(strings) + 1;
    for (uint32_t index = 0; index < request->variable_count; index++)
        putenv(strings += strlen(strings) + 1);
    struct timeval limit = {request->processor_ms / 1000, request->processor_ms % 1000 * 1000};
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = limit}, NULL);
    return arguments;
}

/* The asking thread waits for the answer, so its core is free. A run that stays there is spared the
 * interrupts between cores, which can cost as much as a short program. */
static void move_to(uint32_t core) {
    static uint32_t present = -1;
    cpu_set_t cores;
    if (core == present || core >= CPU_SETSIZE)
        return;
    CPU_ZERO(&cores);
    CPU_SET(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
    present = core;
}

/* Answers requests on stdin until it closes. Only the children return, with their arguments. */
static char **serve(int *argument_count) {
    static char strings[MAX_STRINGS];
    char *memory = mmap(NULL, 3 * MAX_STREAM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *streams[3] = {memory, memory + MAX_STREAM, memory + 2 * MAX_STREAM};
    madvise(memory, 3 * MAX_STREAM, MADV_DONTFORK);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    transfer(1, &(uint32_t){READY}, 4);
    for (;;) {
        struct request request;
        transfer(0, &request, sizeof request);
        if (request.argument_count > MAX_WORDS || request.strings_length > MAX_STRINGS ||
            request.stdin_length > MAX_STREAM)
            _exit(1);
        move_to(request.core);
        transfer(0, strings, request.strings_length);
        transfer(0, streams[0], request.stdin_length);
        int pipes[3][2];
        for (int stream = 0; stream < 3; stream++) {
            if (pipe(pipes[stream]) != 0)
                _exit(1);
            fcntl(pipes[stream][stream == 0], F_SETFL, O_NONBLOCK);
        }
        pid_t child = fork();
        if (child < 0)
            _exit(1);
        if (child == 0) {
            *argument_count = request.argument_count;
            return enter(&request, strings, pipes);
        }
        close(pipes[1][1]);
        close(pipes[2][1]);
        struct reply reply = supervise(child, &request, pipes, streams);
        transfer(1, &reply, sizeof reply);
        transfer(1, streams[1], reply.lengths[0]);
        transfer(1, streams[2], reply.lengths[1]);
    }
}

int __real_main(int, char **, char **) __attribute__((weak));

HOOK int __wrap_main(int argc, char **argv, char **envp) {
    const char *path = getenv("FERRY_GUIDE_MAP");
    if (!path)
        return __real_main(argc, argv, envp);
    const char *serves = getenv("FERRY_GUIDE_SERVE");
    /* With fixed addresses, a table that hashes pointers runs the same way in every server. This is
     * tried only once, since the kernel drops the wish when root without capabilities starts a program. */
    if (serves && !*serves && personality(personality(0xFFFFFFFF) | ADDR_NO_RANDOMIZE) != -1) {
        setenv("FERRY_GUIDE_SERVE", "again", 1);
        execv("/proc/self/exe", argv);
    }
    int fd = open(path, O_RDWR);
    void *shared = mmap(NULL, sizeof *map, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    unsetenv("FERRY_GUIDE_MAP");
    unsetenv("FERRY_GUIDE_SERVE");
    if (serves) {
        extern char *program_invocation_name, *program_invocation_short_name;
        argv = serve(&argc);
        program_invocation_name = argv[0];
        program_invocation_short_name = basename(argv[0]);
    }
    map = shared == MAP_FAILED ? NULL : shared;
    return __real_main(argc, argv, environ);
}

#endif
