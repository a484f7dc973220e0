import type { Experiment } from "../../api/types";
import { formatCount, formatTime, plural } from "../../model/format";
import type { View } from "../../plots/view";
import { Card } from "../../ui/Card";
import { type Fact, Facts } from "../../ui/Facts";

function warmStarts({ status }: Experiment): Fact[] {
  return (status.warmStart ?? []).map(({ experiment, used, unused = [] }) => [
    `Learns from ${experiment}`,
    [
      `${plural(used, "trial")} used`,
      ...unused.map(({ trials, reason }) => `${formatCount(trials)} not: ${reason}`),
    ].join("; "),
  ]);
}

function webhooks({ status }: Experiment): Fact[] {
  return (status.notifications ?? []).map(({ host, delivered, pending, dropped, lastError }, position) => [
    `Notifies ${host ?? `webhook ${position + 1}`}`,
    [`${delivered} delivered`, pending && `${pending} waiting`, dropped && `${dropped} given up`, lastError]
      .filter(Boolean)
      .join(", "),
  ]);
}

function collector({ spec }: Experiment): string | undefined {
  const { collector, source } = spec.metricsCollectorSpec ?? {};
  const { path, format } = source?.fileSystemPath ?? {};
  const style = source?.filter?.style;
  return [collector?.kind, path, format, style && `${style} style`].filter(Boolean).join(" · ") || undefined;
}

/** What shapes an experiment, and is in no plot. */
export function Setup({ experiment, trials }: View) {
  const { metadata, spec, status } = experiment;
  const workers = new Set(trials.flatMap(({ attempts }) => attempts.flatMap(({ worker }) => worker ?? [])));
  const created = formatTime(metadata.creationTimestamp);
  return (
    <Card title="Set-up">
      <Facts
        facts={[
          ["Created", status.createdBy ? `${created} by ${status.createdBy}` : created],
          ...(spec.where ?? []).map((expression): Fact => ["Only points where", <code key="">{expression}</code>]),
          ["Reads metrics by", collector(experiment)],
          ["Counts steps by", spec.objective.stepMetricName],
          ["Ends after", spec.patience && `${plural(spec.patience, "trial")} with no new best`],
          ["Confirms the best with", spec.confirm && plural(spec.confirm.trialCount, "trial")],
          ["Imported", status.trialsImported && plural(status.trialsImported, "trial")],
          ["Workers", [...workers].sort().join(", ") || undefined],
          ...warmStarts(experiment),
          ...webhooks(experiment),
        ]}
      />
    </Card>
  );
}
