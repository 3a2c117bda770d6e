#include "runtime/helpers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

// Held by the one call that the helpers serve.
static pthread_mutex_t in_use = PTHREAD_MUTEX_INITIALIZER;
static int helpers;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wake_up = PTHREAD_COND_INITIALIZER;
static struct {
  mn_task task;
  void *context;
  int helpers_wanted;
} request;
static atomic_int working;

static void *run_helper(void *unused) {
  (void)unused;
  for (;;) {
    pthread_mutex_lock(&lock);
    while (request.helpers_wanted == 0) {
      pthread_cond_wait(&wake_up, &lock);
    }
    const int member = request.helpers_wanted--;
    working++;
    pthread_mutex_unlock(&lock);
    // each wakes two more, so that the caller pays for one
    for (int others = 1; others < member && others <= 2; others++) {
      pthread_cond_signal(&wake_up);
    }
    request.task(request.context, member);
    working--;
  }
  return NULL;
}

// Signals are for Python's threads. If the system has no more threads, fewer do the work.
static void start_helpers(int count) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread; // NOLINT(cppcoreguidelines-init-variables)
  for (; helpers < count && pthread_create(&thread, NULL, run_helper, NULL) == 0; helpers++) {
    pthread_detach(thread);
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void mn_forget_helpers(void) {
  in_use = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  wake_up = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  helpers = 0;
  request.helpers_wanted = 0;
  working = 0;
}

void mn_run_with_helpers(mn_task task, void *context, int members) {
  if (pthread_mutex_trylock(&in_use) != 0) {
    task(context, 0);
    return;
  }
  if (helpers < members - 1) {
    start_helpers(members - 1);
  }
  pthread_mutex_lock(&lock);
  request.task = task;
  request.context = context;
  request.helpers_wanted = members - 1;
  pthread_mutex_unlock(&lock);
  pthread_cond_signal(&wake_up);

  task(context, 0);

  pthread_mutex_lock(&lock);
  request.helpers_wanted = 0;
  pthread_mutex_unlock(&lock);
  // a last share is short: sleeping would take longer
  while (working > 0) {
    sched_yield();
  }
  pthread_mutex_unlock(&in_use);
}
