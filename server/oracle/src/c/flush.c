/* Linked into a build for coverage. The compiler's runtime writes its counters only in exit(), so
 * this writes them at every other way out as well. The linker's --wrap sends the program's calls
 * here. */
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>

#define OURS __attribute__((weak, visibility("hidden")))

typedef void (*handler)(int);

void __gcov_dump(void);
void __gcov_reset(void);
int __real_sigaction(int, const struct sigaction *, struct sigaction *);
int __real_raise(int);

/* The counters start again from zero, since the process goes on after a failed exec, and its parent
 * shares them after vfork. A signal must not break into a file that is half written. */
static void flush(void) {
    int saved = errno;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    __gcov_dump();
    __gcov_reset();
    sigprocmask(SIG_SETMASK, &before, NULL);
    errno = saved;
}

#define FLUSHING(type, name, parameters, arguments) \
    type __real_##name parameters; \
    OURS type __wrap_##name parameters { flush(); return __real_##name arguments; }

FLUSHING(void, _exit, (int status), (status))
FLUSHING(void, _Exit, (int status), (status))
FLUSHING(void, quick_exit, (int status), (status))
FLUSHING(int, raise, (int number), (number))
FLUSHING(int, kill, (int process, int number), (process, number))
FLUSHING(int, execv, (const char *path, char **argv), (path, argv))
FLUSHING(int, execvp, (const char *path, char **argv), (path, argv))
FLUSHING(int, execve, (const char *path, char **argv, char **envp), (path, argv, envp))
FLUSHING(int, execvpe, (const char *path, char **argv, char **envp), (path, argv, envp))
FLUSHING(int, fexecve, (int file, char **argv, char **envp), (file, argv, envp))

#define LISTING(name, call) \
    OURS int __wrap_##name(const char *path, char *first, ...) { \
        va_list rest; \
        size_t count = 1; \
        va_start(rest, first); \
        for (char *word = first; word; word = va_arg(rest, char *)) count++; \
        va_end(rest); \
        char *argv[count]; \
        argv[0] = first; \
        va_start(rest, first); \
        for (size_t i = 1; i < count; i++) argv[i] = va_arg(rest, char *); \
        int result = call; \
        va_end(rest); \
        return result; \
    }

LISTING(execl, __wrap_execv(path, argv))
LISTING(execlp, __wrap_execvp(path, argv))
LISTING(execle, __wrap_execve(path, argv, va_arg(rest, char **)))

/* The signals that end a sound program. After a crash, writing files could hang. */
static int is_fatal(int number) {
    return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGPIPE ||
           number == SIGALRM || number == SIGTERM || number == SIGUSR1 || number == SIGUSR2;
}

/* Stands in for the default action, and the program is told that it is the default action. */
static void die(int number) {
    struct sigaction by_default = {0};
    flush();
    __real_sigaction(number, &by_default, NULL);
    __real_raise(number);
}

OURS int __wrap_sigaction(int number, const struct sigaction *wanted, struct sigaction *old) {
    struct sigaction ours;
    if (wanted && wanted->sa_handler == SIG_DFL && is_fatal(number)) {
        ours = *wanted;
        ours.sa_handler = die;
        wanted = &ours;
    }
    int result = __real_sigaction(number, wanted, old);
    if (result == 0 && old && old->sa_handler == die) old->sa_handler = SIG_DFL;
    return result;
}

#define HANDLING(name) \
    handler __real_##name(int, handler); \
    OURS handler __wrap_##name(int number, handler wanted) { \
        handler old = __real_##name(number, wanted == SIG_DFL && is_fatal(number) ? die : wanted); \
        return old == die ? SIG_DFL : old; \
    }

HANDLING(signal)
#ifdef __GLIBC__
HANDLING(__sysv_signal)
#endif

__attribute__((constructor)) static void catch_fatal_signals(void) {
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        if (is_fatal(number) && __real_sigaction(number, NULL, &action) == 0 &&
            action.sa_handler == SIG_DFL)
            __wrap_sigaction(number, &action, NULL);
    }
}
