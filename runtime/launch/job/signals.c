#include "runtime/launch/job/supervisor.h"

static const int watched_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGUSR1, SIGUSR2};

static void suspend(struct supervisor *supervisor)
{
    supervisor_tell_all(supervisor, FRAME_SIGNAL, WIRE_SUSPEND);
    for (size_t i = 0; i < supervisor->count; i++)
        channel_flush(&supervisor->members[i].link.channel, 1);
    raise(SIGSTOP);
    supervisor_tell_all(supervisor, FRAME_SIGNAL, WIRE_RESUME);
}

static void interrupt(struct supervisor *supervisor, int number)
{
    if (supervisor->phase <= RUNNING)
        supervisor->outcome->signal = number;
    if (supervisor->phase == RUNNING)
        inquiry_ask_then_end(supervisor);
    else if (supervisor->phase == ENDING)
        ev_break(supervisor->loop, EVBREAK_ALL);
    else
        supervisor_end(supervisor);
}

WATCHER_CALLBACK(on_signal, ev_signal)
{
    if (watcher->signum == SIGTSTP)
        suspend(watcher->data);
    else if (watcher->signum == SIGUSR1 || watcher->signum == SIGUSR2)
        supervisor_tell_all(watcher->data, FRAME_SIGNAL,
                            watcher->signum == SIGUSR1 ? WIRE_USER_1 : WIRE_USER_2);
    else
        interrupt(watcher->data, watcher->signum);
}

void signals_watch(struct supervisor *supervisor)
{
    struct sigaction hangup;

    _Static_assert(COUNT_OF(watched_signals) == COUNT_OF(supervisor->signals), "one for each");
    sigaction(SIGHUP, NULL, &hangup);
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++) {
        if (watched_signals[i] != SIGHUP || hangup.sa_handler != SIG_IGN) /* nohup */
            watch_signal(supervisor->loop, &supervisor->signals[i], watched_signals[i], on_signal,
                         supervisor);
    }
}
