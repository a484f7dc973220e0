import { useMemo } from "preact/hooks";
import { experimentsPath, trialsPath } from "../../api/paths";
import type { Experiment } from "../../api/types";
import { unchanged, useWatch } from "../../api/watch";
import { spaceOf } from "../../model/dimension";
import { EXPERIMENT_LABEL, readTrial, type Trial } from "../../model/trial";
import { experimentLink, link, useQuery } from "../../state/route";
import { useSteadyState } from "../../state/steady";
import { Empty, Loading } from "../../ui/Notice";
import { PageHead } from "../../ui/PageHead";
import { Tabs } from "../../ui/Tabs";
import { TrialPage } from "../trial/TrialPage";
import { Actions } from "./Actions";
import { Compare } from "./Compare";
import { MetricTools, useMetric } from "./MetricTools";
import { Reason } from "./Reason";
import { Summary } from "./Summary";
import { Trials } from "./Trials";
import { Manifest, Overview, Parameters } from "./views";

const TABS = [
  { name: "", label: "Overview", Content: Overview },
  { name: "trials", label: "Trials", Content: Trials },
  { name: "parameters", label: "Parameters", Content: Parameters },
  { name: "manifest", label: "Manifest", Content: Manifest },
];

function Loaded({ experiment, trials, path }: { experiment: Experiment; trials: Trial[] | undefined; path: string[] }) {
  const { metadata, spec, status } = experiment;
  const query = useQuery();
  // biome-ignore lint/correctness/useExhaustiveDependencies: parameters and metrics cannot be edited
  const space = useMemo(() => spaceOf(spec), []);
  const state = useSteadyState(experiment);
  const metric = useMetric(space, trials);
  const view = trials && { experiment, space, trials, metric, best: status.currentOptimalTrial?.bestTrialName };
  const [tab = "", trial, trialTab = ""] = path;

  if (tab === "compare") return view ? <Compare {...view} /> : <Loading />;
  if (trial) return view ? <TrialPage key={trial} {...view} name={trial} tab={trialTab} /> : <Loading />;

  const tabs = TABS.filter(({ name }) => name !== "parameters" || space.parameters.length);
  const Content = tabs.find(({ name }) => name === tab)?.Content ?? Overview;
  const address = (name: string) =>
    experimentLink(metadata, name ? [name] : [], {
      metric: query.metric,
      scale: query.scale,
      outliers: query.outliers,
    });
  return (
    <>
      <PageHead
        title={metadata.name}
        state={state}
        trail={[
          ["Experiments", "#/"],
          [metadata.namespace, link([], { namespace: metadata.namespace })],
        ]}
      >
        <Actions experiment={experiment} />
      </PageHead>
      <Reason experiment={experiment} state={state} trials={trials ?? []} />
      <Summary experiment={experiment} state={state} />
      <Tabs tabs={tabs.map(({ name, label }) => [name, label])} current={tab} address={address}>
        {tab !== "manifest" && <MetricTools space={space} metric={metric} />}
      </Tabs>
      <div class="grid">{view ? <Content {...view} /> : <Loading />}</div>
    </>
  );
}

/** Holds the two watches, so that moving between an experiment's pages loads nothing again. */
export function ExperimentPage({ namespace, name, path }: { namespace: string; name: string; path: string[] }) {
  const found = useWatch(experimentsPath(namespace), { fieldSelector: `metadata.name=${name}` }, unchanged<Experiment>);
  const trials = useWatch(trialsPath(namespace), { labelSelector: `${EXPERIMENT_LABEL}=${name}` }, readTrial);
  if (!found) return <Loading />;
  if (found[0]) return <Loaded key={found[0].metadata.uid} experiment={found[0]} trials={trials} path={path} />;
  return (
    <Empty title={`There is no experiment ${name} in the namespace ${namespace}`}>
      <a href="#/">See all experiments</a>
    </Empty>
  );
}
