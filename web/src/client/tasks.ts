export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** How long to wait after `failures` failures in a row. */
export function backoff(failures: number): number {
  return Math.min(200 * 2 ** failures, 3000) * (0.75 + Math.random() / 2);
}

/**
 * Wraps `work` so that it never overlaps itself. All calls made during a run share one more run after it, so each
 * call resolves only once a run that began after it has ended. `work` must not reject.
 */
export function coalesced(work: () => Promise<void>): () => Promise<void> {
  let last: Promise<void> = Promise.resolve();
  let waiting = false;
  return () => {
    if (!waiting) {
      waiting = true;
      last = last.then(() => {
        waiting = false;
        return work();
      });
    }
    return last;
  };
}
