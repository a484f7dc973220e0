import { useStore } from "../state/store";
import { toast } from "../state/toast";

export function Toast() {
  const message = useStore(toast);
  return (
    <div class="toast" role="status">
      {message && <p>{message}</p>}
    </div>
  );
}
