import type { Session } from "../api/types";
import { formatTime } from "../model/format";
import { session } from "../state/connection";
import { listLink, route } from "../state/route";
import { signOut } from "../state/session";
import { useStore } from "../state/store";
import { switchTheme, theme } from "../state/theme";
import { ActionButton } from "./ActionButton";

function Identity({ name, role, namespaces, expires }: Session) {
  const reach = `In ${namespaces?.join(", ") ?? "all namespaces"}${expires ? `, until ${formatTime(expires)}` : ""}`;
  return (
    <span class="badge neutral" title={reach}>
      {[...new Set([name, role === "reader" ? "Read-only" : role])].filter(Boolean).join(" · ")}
    </span>
  );
}

export function TopBar() {
  const current = useStore(session);
  const inTemplates = useStore(route).path[0] === "templates";
  const other = useStore(theme) === "dark" ? "light" : "dark";
  return (
    <header class="top-bar">
      <a class="brand" href="#/" title={current ? `Version ${current.version}` : undefined}>
        <img src="icon.svg" alt="" width={22} height={22} />
        Trimpot
      </a>
      {current && (
        <nav aria-label="Sections">
          <a href={listLink()} aria-current={!inTemplates}>
            Experiments
          </a>
          <a href="#/templates" aria-current={inTemplates}>
            Templates
          </a>
        </nav>
      )}
      <div class="row push">
        {current && <Identity {...current} />}
        <button
          type="button"
          class="quiet"
          onClick={switchTheme}
          aria-label={`Use the ${other} theme`}
          title={`Use the ${other} theme`}
        >
          <svg viewBox="0 0 16 16" width={16} height={16} aria-hidden="true">
            <circle cx={8} cy={8} r={6.5} fill="none" stroke="currentColor" stroke-width={1.5} />
            <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
          </svg>
        </button>
        {current && (
          <ActionButton class="quiet" act={signOut}>
            Sign out
          </ActionButton>
        )}
      </div>
    </header>
  );
}
