// The parts of the REST API's objects that the dashboard reads.

export interface Resource {
  metadata: {
    name: string;
    namespace: string;
    uid: string;
    resourceVersion: string;
    generation?: number;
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

export type Observed = Record<"name" | "min" | "max" | "latest", string>;
/** The value of each metric that counts. NaN, an infinity or a genotype is text. */
export type Values = Record<string, number | string>;
export type Direction = "minimize" | "maximize";

interface When {
  parameter: string;
  in: string[];
}

export interface Parameter {
  name: string;
  parameterType: "double" | "int" | "discrete" | "categorical";
  feasibleSpace: { min?: string; max?: string; list?: string[]; distribution?: string };
  when?: When | When[];
  default?: string;
}

export interface ExperimentSpec {
  objective: {
    type: Direction;
    objectiveMetricName: string;
    goal?: number;
    additionalMetricNames?: string[];
    additionalObjectives?: { name: string; type: Direction }[];
    constraints?: { name: string }[];
    metricStrategies?: { name: string; value: string }[];
    stepMetricName?: string;
  };
  algorithm: { algorithmName: string };
  earlyStopping?: { algorithmName: string };
  parameters?: Parameter[];
  nasConfig?: object;
  metricsCollectorSpec?: {
    collector?: { kind: string };
    source?: { fileSystemPath?: { path?: string; format?: string }; filter?: { style?: string } };
  };
  where?: string[];
  cost?: { metricName?: string; max?: number };
  confirm?: { trialCount: number };
  patience?: number;
  runner?: string;
  suspend?: boolean;
  parallelTrialCount?: number;
  maxTrialCount?: number;
  maxFailedTrialCount?: number;
  activeDeadlineSeconds?: number;
}

export interface Manifest {
  apiVersion: string;
  metadata: Pick<Resource["metadata"], "name" | "namespace" | "labels" | "annotations">;
  spec: ExperimentSpec;
}

export interface Change {
  field: string;
  message: string;
  /** What it means for earlier trials. */
  effect?: string;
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
    };
    bestValues?: Values;
    warnings?: string[];
    estimate?: { mean: number; standardError: number; trials: number };
    cost?: number;
    revision?: number;
    revisions?: { revision: number; time: string; changes: string[] }[];
    lastEdit?: { generation: number; changes: Change[] };
    createdBy?: string;
    notifications?: { host?: string; delivered: number; pending: number; dropped: number; lastError?: string }[];
    warmStart?: { experiment: string; used: number; unused?: { trials: number; reason: string }[] }[];
    paretoTrialList?: string[];
    pointsQueued?: number;
    trials?: number;
    trialsPending?: number;
    trialsRunning?: number;
    trialsSucceeded?: number;
    trialsEarlyStopped?: number;
    trialsFailed?: number;
    trialsKilled?: number;
    trialMetricsUnavailable?: number;
    trialsInvalidated?: number;
    trialsImported?: number;
  };
}

export interface Attempt {
  number: number;
  outcome: string;
  startTime?: string;
  completionTime?: string;
  exitCode?: number;
  worker?: string;
  host?: string;
  git?: { commit: string; dirty: boolean };
  message?: string;
}

export interface TrialResource extends Resource {
  spec: { parameterAssignments: Assignment[]; runSpec?: object; seed?: number };
  status: {
    number: number;
    conditions: Condition[];
    startTime: string;
    completionTime?: string;
    observation?: { metrics: Observed[] };
    values?: Values;
    rankKey?: number[];
    feasible?: boolean;
    cost?: number;
    invalidated?: { reason?: string; time: string };
    attributes?: Record<string, unknown>;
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
  isWarning?: boolean;
}

export interface Status {
  code: number;
  message: string;
  details?: { causes?: Fault[] };
}

export interface Session {
  role: "owner" | "editor" | "worker" | "reader";
  name?: string;
  /** Absent for all. */
  namespaces?: string[];
  expires?: string;
  /** Those that it may submit to. */
  runners: string[];
  version: string;
  defaultRunner: string;
}

export interface Capabilities {
  algorithms: string[];
  earlyStopping: string[];
  collectors: string[];
  /** The members of `source` that each collector uses. */
  collectorSources: Record<string, string[]>;
  /** The runners whose trials outside workers ask for. */
  workerRunners: string[];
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
