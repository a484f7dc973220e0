// The parts of the REST API's objects that the dashboard reads.

export interface Resource {
  metadata: {
    name: string;
    namespace: string;
    uid: string;
    resourceVersion: string;
    creationTimestamp: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
}

export interface Condition {
  type: string;
  reason: string;
  message: string;
}

export interface Assignment {
  name: string;
  value: string;
}

export type Strategy = "min" | "max" | "latest";
export type Observed = { name: string } & Record<Strategy, string>;
export type Direction = "minimize" | "maximize";

export interface Parameter {
  name: string;
  parameterType: "double" | "int" | "discrete" | "categorical";
  feasibleSpace: { min?: string; max?: string; list?: string[]; distribution?: string };
  when?: { parameter: string; in: string[] };
}

export interface ExperimentSpec {
  objective: {
    type: Direction;
    objectiveMetricName: string;
    goal?: number;
    additionalMetricNames?: string[];
    additionalObjectives?: { name: string; type: Direction }[];
    constraints?: { name: string }[];
    metricStrategies?: { name: string; value: Strategy }[];
  };
  algorithm: { algorithmName: string };
  earlyStopping?: { algorithmName: string };
  parameters?: Parameter[];
  nasConfig?: object;
  initialTrials?: Record<string, string>[];
  runner?: string;
  suspend?: boolean;
  parallelTrialCount?: number;
  maxTrialCount?: number;
  maxFailedTrialCount?: number;
  activeDeadlineSeconds?: number;
}

export interface Experiment extends Resource {
  apiVersion: string;
  spec: ExperimentSpec;
  status: {
    conditions: Condition[];
    startTime: string;
    completionTime?: string;
    currentOptimalTrial?: {
      bestTrialName: string;
      parameterAssignments: Assignment[];
      observation: { metrics: Observed[] };
    };
    paretoTrialList?: string[];
    trials?: number;
    trialsPending?: number;
    trialsRunning?: number;
    trialsSucceeded?: number;
    trialsEarlyStopped?: number;
    trialsFailed?: number;
    trialsKilled?: number;
    trialMetricsUnavailable?: number;
  };
}

export interface Attempt {
  number: number;
  outcome: string;
  startTime?: string;
  completionTime?: string;
  exitCode?: number;
  message?: string;
}

export interface TrialResource extends Resource {
  spec: { parameterAssignments: Assignment[]; runSpec?: object; primaryContainerName?: string };
  status: {
    number: number;
    conditions: Condition[];
    startTime: string;
    completionTime?: string;
    observation?: { metrics: Observed[] };
    feasible?: boolean;
    attempts?: Attempt[];
  };
}

export interface ConfigMap extends Resource {
  data?: Record<string, string>;
}

export interface Fault {
  field: string;
  message: string;
  line?: number;
}

export interface Status {
  code: number;
  message: string;
  details?: { causes?: Fault[] };
}

export interface Session {
  role: "owner" | "reader";
  version: string;
  defaultRunner: string;
}

export interface Curve {
  trial: string;
  state: string;
  steps: number[];
  values: (number | string)[];
}

export interface Point {
  name: string;
  value: number | string;
  step: number;
}
