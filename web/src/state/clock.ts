import { useEffect, useState } from "preact/hooks";

/** The time. While `ticking`, the component is drawn again every `milliseconds`. */
export function useNow(ticking: boolean, milliseconds = 1000): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => setNow(Date.now()), milliseconds);
    return () => clearInterval(timer);
  }, [ticking, milliseconds]);
  return now;
}
