import { CircleCheck } from "lucide-react";
import { useEffect, useState } from "react";

const SHOWN_MS = 5000;
let show: ((message: string) => void) | undefined;

/** Confirms that something worked. Failures stay beside their cause instead. */
export const toast = (message: string) => show?.(message);

export function Toasts() {
  const [shown, setShown] = useState<{ message: string }>();
  useEffect(() => {
    show = (message) => setShown({ message });
    const timer = setTimeout(() => setShown(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div className="toasts" role="status">
      {shown && (
        <div className="toast">
          <CircleCheck />
          {shown.message}
        </div>
      )}
    </div>
  );
}
