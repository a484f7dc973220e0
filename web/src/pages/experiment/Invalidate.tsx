import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Dialog, DialogButton } from "../../ui/Dialog";
import { Field } from "../../ui/Field";

interface Props {
  label: string;
  title: string;
  submit: (reason: string | undefined, cancel: AbortSignal) => Promise<string>;
  children: ComponentChildren;
}

function Reasoned({ title, submit, children, onClose }: Props & { onClose: () => void }) {
  const [reason, setReason] = useState("");
  return (
    <Dialog
      title={title}
      action="Invalidate"
      submit={(cancel) => submit(reason.trim() || undefined, cancel)}
      onClose={onClose}
    >
      <p>{children}</p>
      <Field label="Reason" path="reason" value={reason} onChange={setReason} />
    </Dialog>
  );
}

export function InvalidateButton(props: Props) {
  return <DialogButton label={props.label} dialog={(close) => <Reasoned {...props} onClose={close} />} />;
}
