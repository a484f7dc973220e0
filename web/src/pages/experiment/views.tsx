// The tabs that only arrange cards.
import { manifestOf } from "../../model/experiment";
import { Architecture } from "../../plots/Architecture";
import { Contour } from "../../plots/Contour";
import { History } from "../../plots/History";
import { Importance } from "../../plots/Importance";
import { LearningCurves } from "../../plots/LearningCurves";
import { Lineage } from "../../plots/Lineage";
import { Pareto } from "../../plots/Pareto";
import { Slices } from "../../plots/Slices";
import { Timeline } from "../../plots/Timeline";
import type { View } from "../../plots/view";
import { Card } from "../../ui/Card";
import { Code, CopyButton, toYaml } from "../../ui/Code";
import { Advice } from "./Advice";
import { BestTrial } from "./BestTrial";
import { Warnings } from "./Reason";
import { Revisions } from "./Revisions";
import { Setup } from "./Setup";

export function Overview(view: View) {
  const best = view.trials.find(({ name }) => name === view.best);
  // DARTS reports a genotype and no number, so none of its trials is the best.
  const designer = view.experiment.spec.nasConfig && (best ?? view.trials[0]);
  return (
    <>
      <Warnings experiment={view.experiment} />
      <History {...view} />
      <BestTrial {...view} trial={best} />
      <Advice experiment={view.experiment} />
      <Pareto {...view} />
      <Lineage {...view} />
      {designer && <Architecture trial={designer} />}
      <LearningCurves {...view} />
      <Timeline {...view} />
    </>
  );
}

export function Parameters(view: View) {
  return (
    <>
      <Importance {...view} />
      <Contour {...view} />
      <Slices {...view} />
    </>
  );
}

export function Manifest(view: View) {
  const text = toYaml(manifestOf(view.experiment));
  return (
    <>
      <Setup {...view} />
      <Revisions {...view} />
      <Card title="Manifest" note="With its defaults filled in" tools={<CopyButton text={text} />}>
        <Code text={text} />
      </Card>
    </>
  );
}
