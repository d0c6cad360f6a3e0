/* Linked into a build for debugging. Before `main`, it has a debugger attach to the program.
 *
 * The process that the case started forks twice and waits. One child goes on as the program, with
 * the arguments, variables and streams that the case gave it. The other runs the script that starts
 * the debugger, on the console. Without FERRY_DEBUG, none of this happens. */

#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The status with which a debugger says that the program has ended, and that the case may go on. */
#define FERRY_GO_ON 77

static int ferry_is_traced(void) {
    char status[4096] = "";
    int file = open("/proc/self/status", O_RDONLY);
    read(file, status, sizeof status - 1);
    close(file);
    return !strstr(status, "TracerPid:\t0\n");
}

static void ferry_start_debugger(const char *console, int folder, pid_t program, long call) {
    char program_text[24], call_text[24];
    snprintf(program_text, sizeof program_text, "%d", (int)program);
    snprintf(call_text, sizeof call_text, "%ld", call);
    fchdir(folder);
    for (int file = 0; file < 1024; file++) close(file);
    setsid();
    ioctl(open(console, O_RDWR), TIOCSCTTY, 0);
    dup2(0, 1);
    dup2(0, 2);
    execle("/bin/sh", "sh", "start", program_text, call_text, (char *)0, (char *[]){0});
    _exit(127);
}

__attribute__((constructor(101))) static void ferry_offer_to_debugger(void) {
    /* The variable holds the number of the wanted call or 0, the console, and Ferry's folder. */
    const char *setting = getenv("FERRY_DEBUG");
    long wanted;
    char console[64];
    int path_start;
    if (!setting || sscanf(setting, "%ld %63s %n", &wanted, console, &path_start) < 2) return;
    int folder = open(setting + path_start, O_RDONLY | O_DIRECTORY);
    unsetenv("FERRY_DEBUG");
    if (faccessat(folder, "quit", F_OK, 0) == 0) kill(0, SIGKILL);

    int calls = openat(folder, "calls", O_WRONLY | O_APPEND);
    write(calls, "+", 1);
    long call = lseek(calls, 0, SEEK_CUR);
    /* Two calls in one pipeline cannot take turns, since either may wait for the other. */
    int is_debugged = (wanted == 0 || wanted == call) && flock(calls, LOCK_EX | LOCK_NB) == 0;
    pid_t program = is_debugged ? fork() : -1;
    if (program <= 0) {
        close(calls);
        close(folder);
        if (program == 0) {
            prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
            while (!ferry_is_traced()) usleep(10000);
        }
        return;
    }

    signal(SIGCHLD, SIG_DFL);
    pid_t debugger = fork();
    if (debugger == 0) ferry_start_debugger(console, folder, program, call);
    for (int file = 0; file < 1024; file++)
        if (file != calls && file != folder) close(file);
    int status = 0;
    waitpid(debugger, &status, 0);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != FERRY_GO_ON) {
        dprintf(openat(folder, "quit", O_WRONLY | O_CREAT, 0600), "%d", status);
        kill(0, SIGKILL);
    }
    waitpid(program, &status, 0);
    if (WIFSIGNALED(status)) {
        signal(WTERMSIG(status), SIG_DFL);
        raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}
