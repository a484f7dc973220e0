import type { Experiment } from "../../api/types";
import { objectiveText } from "../../model/dimension";
import { elapsed, experimentMessage, timeLeft } from "../../model/experiment";
import { formatDuration, formatTime } from "../../model/format";
import { useNow } from "../../state/clock";
import { Stat } from "../../ui/Facts";
import { countsText, Progress, progressText } from "../../ui/Progress";

export function Summary({ experiment, state }: { experiment: Experiment; state: string }) {
  const { spec, status } = experiment;
  const now = useNow(!status.completionTime);
  const { type, objectiveMetricName, goal } = spec.objective;
  const left = state === "Running" && timeLeft(experiment, now);
  const ending = state === "Succeeded" && experimentMessage(experiment).replace(/^.*?: /, "");
  const setup = [spec.earlyStopping?.algorithmName, `${spec.parallelTrialCount} at a time`, spec.runner];
  return (
    <dl class="stats">
      <Stat
        name={`Best ${objectiveMetricName}`}
        value={objectiveText(spec, status.currentOptimalTrial?.observation.metrics)}
      >
        {type === "minimize" ? "lower" : "higher"} is better{goal !== undefined && `; the goal is ${goal}`}
      </Stat>
      <Stat name="Trials finished" value={progressText(experiment)}>
        <Progress experiment={experiment} />
        {countsText(experiment)}
      </Stat>
      <Stat name={status.completionTime ? "Took" : "Elapsed"} value={formatDuration(elapsed(experiment, now))}>
        {left ? `${left} left` : ending || `started ${formatTime(status.startTime)}`}
      </Stat>
      <Stat name="Algorithm" value={spec.algorithm.algorithmName}>
        {setup.filter(Boolean).join(" · ")}
      </Stat>
    </dl>
  );
}
