import { stringify } from "yaml";
import { announce } from "../state/toast";

/** Quotes what older YAML readers, such as kubectl's, would not take for text. */
export const toYaml = (document: unknown): string =>
  stringify(document, { lineWidth: 0, compat: "yaml-1.1", aliasDuplicateObjects: false });

/** Unlike navigator.clipboard, this also works on a page served over plain HTTP. */
function copy(text: string): void {
  const supply = (event: ClipboardEvent) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  announce(document.execCommand("copy") ? "Copied." : "The browser did not allow copying.");
  document.removeEventListener("copy", supply);
}

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }) {
  return (
    <button type="button" onClick={() => copy(text)}>
      {label}
    </button>
  );
}

export function Code({ text, wrap }: { text: string; wrap?: boolean }) {
  return (
    <pre class={wrap ? "code wrap" : "code"} tabIndex={0}>
      {text}
    </pre>
  );
}
