import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../client/api";
import type { Store } from "../client/store";

/** A store's value. The component renders again when it changes. */
export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(store.value);
  useLayoutEffect(() => {
    setSeen(store.value);
    return store.subscribe(setSeen);
  }, [store]);
  return store.value;
}

/** A function that keeps its identity and always calls the latest `callback`. */
export function useStable<Args extends unknown[], Result>(
  callback: (...args: Args) => Result,
): (...args: Args) => Result {
  const latest = useRef(callback);
  latest.current = callback;
  return useCallback((...args: Args) => latest.current(...args), []);
}

export interface Action {
  pending: boolean;
  /** Why the last run failed. */
  error?: string;
  /** Runs `work`, unless the last run is still going. */
  run(work: () => Promise<unknown>): Promise<void>;
}

/** The progress of a request that a control starts. */
export function useAction(): Action {
  const [progress, setProgress] = useState<Omit<Action, "run">>({ pending: false });
  const running = useRef(false);
  const run = useCallback(async (work: () => Promise<unknown>): Promise<void> => {
    if (running.current) return;
    running.current = true;
    setProgress({ pending: true });
    const error = await work().then(() => undefined, messageOf);
    running.current = false;
    setProgress({ pending: false, error });
  }, []);
  return { ...progress, run };
}

/** Whether `condition` has held for `ms`. It keeps brief states from flashing by. */
export function useLasting(condition: boolean, ms: number): boolean {
  const [lasted, setLasted] = useState(false);
  useLayoutEffect(() => {
    setLasted(false);
    if (!condition) return undefined;
    const timer = setTimeout(() => setLasted(true), ms);
    return () => clearTimeout(timer);
  }, [condition, ms]);
  return condition && lasted;
}

export function useMediaQuery(query: string): boolean {
  const [matches, setMatches] = useState(() => matchMedia(query).matches);
  useLayoutEffect(() => {
    const list = matchMedia(query);
    const update = (): void => setMatches(list.matches);
    list.addEventListener("change", update);
    return () => list.removeEventListener("change", update);
  }, [query]);
  return matches;
}
