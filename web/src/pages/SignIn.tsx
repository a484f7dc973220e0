import { useState } from "preact/hooks";
import { asApiError } from "../api/client";
import type { Fault } from "../api/types";
import { useTitle } from "../state/route";
import { signIn } from "../state/session";
import { Faults, Field } from "../ui/Field";

export function SignIn() {
  const [token, setToken] = useState("");
  const [faults, setFaults] = useState<Fault[]>([]);
  useTitle("Sign in");

  function submit(event: Event) {
    event.preventDefault();
    signIn(token).catch((error) => {
      const { code, message } = asApiError(error);
      setFaults([{ field: "token", message: code === 401 ? "This is not one of the service's tokens." : message }]);
    });
  }

  return (
    <form class="card stack sign-in" onSubmit={submit}>
      <h1>Sign in</h1>
      <p class="note">
        Open or paste the link that <code>trimpot serve</code> or <code>trimpot run</code> printed, or paste a token,
        such as the file <code>token</code> of the service's data folder.
      </p>
      <Faults.Provider value={faults}>
        <Field label="Token" path="token" type="password" required value={token} onChange={setToken} />
      </Faults.Provider>
      <button type="submit" class="primary">
        Sign in
      </button>
    </form>
  );
}
