import type { ComponentChildren } from "preact";
import { asApiError, request, withinSeconds } from "../api/client";
import { announce } from "../state/toast";
import { isRepeat } from "./ActionButton";

const ANSWER_SECONDS = 20;

/** The browser tells a page nothing of a download, so the address is tried first. */
async function download(href: string, name: string): Promise<void> {
  try {
    await (await request(href, { signal: withinSeconds(ANSWER_SECONDS) })).body?.cancel();
    Object.assign(document.createElement("a"), { href, download: name }).click();
  } catch (error) {
    announce(`${name} was not downloaded: ${asApiError(error).message}`);
  }
}

interface Props {
  href: string;
  name: string;
  class?: string;
  children: ComponentChildren;
}

export function Download({ name, children, ...link }: Props) {
  function onClick(click: MouseEvent) {
    click.preventDefault();
    if (!isRepeat(click)) download(link.href, name);
  }
  return (
    <a {...link} href={link.href} download={name} onClick={onClick}>
      {children}
    </a>
  );
}
