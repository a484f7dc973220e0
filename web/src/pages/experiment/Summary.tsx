import type { Experiment } from "../../api/types";
import { bestText } from "../../model/dimension";
import { costUnit, elapsed, formatCost, timeLeft, whyEnded } from "../../model/experiment";
import { formatDuration, formatNumber, formatTime, plural } from "../../model/format";
import { useNow } from "../../state/clock";
import { Stat } from "../../ui/Facts";
import { countsText, Progress, progressText } from "../../ui/Progress";

export function Summary({ experiment, state, digits }: { experiment: Experiment; state: string; digits: number }) {
  const { spec, status } = experiment;
  const { estimate, cost = 0 } = status;
  const now = useNow(!status.completionTime);
  const { type, objectiveMetricName, goal } = spec.objective;
  const left = state === "Running" && timeLeft(experiment, now);
  const ending = state === "Succeeded" && whyEnded(experiment);
  const setup = [
    spec.earlyStopping && `stops by ${spec.earlyStopping.algorithmName}`,
    `${spec.parallelTrialCount} at a time`,
    spec.runner,
  ];
  return (
    <dl class="stats">
      <Stat name={`Best ${objectiveMetricName}`} value={bestText(experiment, digits)}>
        {type === "minimize" ? "lower" : "higher"} is better{goal !== undefined && `; the goal is ${goal}`}
      </Stat>
      {estimate && (
        <Stat name="Confirmed mean" value={formatNumber(estimate.mean, digits)}>
          ± {formatNumber(estimate.standardError, 2)} (standard error), from {plural(estimate.trials, "run")}
        </Stat>
      )}
      <Stat name="Trials finished" value={progressText(experiment)}>
        <Progress experiment={experiment} />
        {countsText(experiment)}
        {status.trialsInvalidated && `; ${status.trialsInvalidated} invalidated`}
        {status.trialsImported && `; also ${status.trialsImported} imported`}
      </Stat>
      <Stat name={status.completionTime ? "Took" : "Elapsed"} value={formatDuration(elapsed(experiment, now))}>
        {left ? `${left} left` : ending || `started ${formatTime(status.startTime)}`}
      </Stat>
      {(spec.cost || cost > 0) && (
        <Stat name="Cost" value={formatCost(cost) + (spec.cost?.max ? ` of ${formatCost(spec.cost.max)}` : "")}>
          {costUnit(experiment)}
        </Stat>
      )}
      <Stat name="Algorithm" value={spec.algorithm.algorithmName}>
        {setup.filter(Boolean).join(" · ")}
      </Stat>
    </dl>
  );
}
