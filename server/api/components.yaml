# The OpenAPI document's fixed parts. openapi.c adds the paths, the manifests' schemas and a list for each kind.
openapi: 3.0.3
info:
  title: Trimpot
  description: Hyperparameter tuning, with Katib's resources and Kubernetes' conventions.
security: [{token: []}]
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  responses:
    Failure:
      description: Nothing was changed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}

  parameters:
    namespace: {name: namespace, in: path, required: true, schema: &text {type: string}}
    name: {name: name, in: path, required: true, schema: *text}
    path: {name: path, in: path, required: true, schema: *text, description: Inside the trial's folder; may hold slashes.}
    Idempotency-Key:
      {name: Idempotency-Key, in: header, schema: {type: string, maxLength: 255}, description: Makes a retry take effect once.}
    labelSelector: {name: labelSelector, in: query, schema: *text, description: "Such as a=b,c in (d,e),!f."}
    fieldSelector: {name: fieldSelector, in: query, schema: *text, description: On metadata.name or metadata.namespace.}
    limit: {name: limit, in: query, schema: &count {type: integer, minimum: 0}, description: Objects in a page.}
    continue: {name: continue, in: query, schema: *text, description: The metadata.continue of the previous page.}
    brief: {name: brief, in: query, schema: &flag {type: boolean}, description: Leaves out name lists and rendered jobs.}
    watch:
      {name: watch, in: query, schema: *flag, description: "Streams lines of {type, object} in place of a list."}
    resourceVersion:
      {name: resourceVersion, in: query, schema: *text, description: "A watch sends what changed after it; without it, first all that exists."}
    timeoutSeconds: {name: timeoutSeconds, in: query, schema: *count, description: Ends a watch.}
    allowWatchBookmarks:
      {name: allowWatchBookmarks, in: query, schema: *flag, description: A watch sends a BOOKMARK every 30 seconds.}
    wait: {name: wait, in: query, schema: *flag, description: "If false, a watch ends once it has sent the changes so far."}
    dryRun: {name: dryRun, in: query, schema: {type: string, enum: [All]}, description: "Checks, and stores nothing."}
    fieldValidation:
      {name: fieldValidation, in: query, schema: {type: string, enum: [Strict, Warn, Ignore]}, description: What an unknown field costs.}
    follow: {name: follow, in: query, schema: *flag, description: Goes on until the trial or the given attempt ends.}
    tailLines: {name: tailLines, in: query, schema: *count, description: Starts this many lines from the end.}
    limitBytes: {name: limitBytes, in: query, schema: *count, description: Ends after this many bytes.}
    fromByte: {name: fromByte, in: query, schema: *count, description: Starts at this position in the log.}
    toByte: {name: toByte, in: query, schema: *count, description: Ends before this position in the log.}
    replica: {name: replica, in: query, schema: *text, description: By default the primary one.}
    attempt: {name: attempt, in: query, schema: *count, description: From 1; by default the latest.}
    offset: {name: offset, in: query, schema: *count, description: "Where this piece belongs; by default at a log's end, and at a file's start."}
    size: {name: size, in: query, schema: *count, description: "Of the whole file, if it comes in pieces."}
    maxPoints: {name: maxPoints, in: query, schema: *count, description: Thins each curve to about this many points.}
    maxTrials: {name: maxTrials, in: query, schema: *count, description: "The newest so many trials, and the best one."}
    metric: {name: metric, in: query, schema: *text, description: By default the objective.}
    format: {name: format, in: query, schema: {type: string, enum: [csv, json], default: csv}}

  schemas:
    Text: *text
    Bytes: {type: string, format: binary}
    Object: &object {type: object, x-kubernetes-preserve-unknown-fields: true}
    Number: &number
      description: A number, or a string such as NaN, Inf or -Inf.
      anyOf: [{type: number}, *text]
    Metadata:
      type: object
      required: [name]
      properties:
        name: *text
        namespace: *text
        uid: *text
        resourceVersion: *text
        creationTimestamp: &time {type: string, format: date-time}
        labels: &texts {type: object, additionalProperties: *text}
        annotations: *texts
        ownerReferences: {type: array, items: *object}
    List:
      type: object
      required: [apiVersion, kind, metadata, items]
      properties:
        apiVersion: *text
        kind: *text
        metadata: {type: object, properties: {resourceVersion: *text, continue: *text}}
        items: {type: array}
    Causes:
      type: array
      items:
        type: object
        required: [field, message]
        properties: {reason: *text, field: *text, message: *text, line: *count}
    Status:
      type: object
      required: [kind, status]
      properties:
        apiVersion: *text
        kind: {type: string, enum: [Status]}
        metadata: *object
        status: {type: string, enum: [Success, Failure]}
        code: *count
        reason: *text
        message: *text
        details:
          type: object
          properties: {kind: *text, name: *text, uid: *text, id: *count, causes: {$ref: "#/components/schemas/Causes"}}
    JsonPatch:
      type: array
      items:
        type: object
        required: [op, path]
        properties: {op: {type: string, enum: [add, remove, replace, move, copy, test]}, path: *text, from: *text, value: {}}
    DeleteOptions:
      type: object
      properties:
        dryRun: {type: array, items: {type: string, enum: [All]}}
        preconditions: {type: object, properties: {uid: *text, resourceVersion: *text}}

    Conditions:
      type: array
      description: The last one is the present state.
      items:
        type: object
        required: [type, status]
        properties:
          type: *text
          status: {type: string, enum: ["True", "False"]}
          reason: *text
          message: *text
          lastUpdateTime: *time
          lastTransitionTime: *time
    Assignments:
      type: array
      description: The value of each active parameter.
      items: {type: object, required: [name, value], properties: {name: *text, value: *text}}
    Observation:
      type: object
      description: Each metric's least, greatest and latest value as text, or "unavailable".
      properties:
        metrics:
          type: array
          items: {type: object, required: [name], properties: {name: *text, min: *text, max: *text, latest: *text}}
    ExperimentStatus:
      type: object
      description: Set by the service. Zero counters and empty lists are left out.
      additionalProperties: false
      properties:
        startTime: *time
        completionTime: *time
        lastReconcileTime: *time
        conditions: &conditions {$ref: "#/components/schemas/Conditions"}
        currentOptimalTrial:
          type: object
          description: The best trial so far.
          properties:
            bestTrialName: *text
            parameterAssignments: &assignments {$ref: "#/components/schemas/Assignments"}
            observation: &observation {$ref: "#/components/schemas/Observation"}
        bestValues: &values
          type: object
          description: Each metric's value to show, by its strategy.
          additionalProperties: *number
        cost: &cost {type: number, description: "Over all attempts: the cost metric, or else seconds times GPUs."}
        warnings: {type: array, items: *text}
        trials: *count
        pointsQueued: *count
        trialsPending: *count
        trialsRunning: *count
        trialsSucceeded: *count
        trialsFailed: *count
        trialsKilled: *count
        trialsEarlyStopped: *count
        trialMetricsUnavailable: *count
        trialsImported: *count
        createdBy: {<<: *text, description: The name of the token that made it.}
        notifications:
          type: array
          description: One for each entry of spec.notify.
          items:
            type: object
            properties: {host: *text, delivered: *count, pending: *count, dropped: *count, lastError: *text}
        trialsInvalidated: *count
        revision: {<<: *count, description: "Of the space, the template and the collector; from 1."}
        bestRevision: {<<: *count, description: The revision of the optimal trial.}
        lastEdit:
          type: object
          description: The latest edit of the spec.
          properties:
            generation: *count
            time: *time
            revision: *count
            changes:
              type: array
              items:
                type: object
                properties: {field: *text, message: *text, effect: {<<: *text, description: On earlier trials.}}
            noNewTrials: {<<: *text, description: Why the revision that it began runs no trial.}
        revisions:
          type: array
          description: What began each of the latest 20.
          items: {type: object, properties: {revision: *count, time: *time, changes: {type: array, items: *text}}}
        estimate:
          type: object
          description: With confirm, the optimum's true value, and how often its point has run.
          properties: {mean: *number, standardError: *number, trials: *count}
        warmStart:
          type: array
          items:
            type: object
            properties:
              experiment: *text
              used: *count
              unused: {type: array, items: {type: object, properties: {trials: *count, reason: *text}}}
        pendingTrialList: &names {type: array, items: *text}
        runningTrialList: *names
        succeededTrialList: *names
        failedTrialList: *names
        killedTrialList: *names
        earlyStoppedTrialList: *names
        metricsUnavailableTrialList: *names
        paretoTrialList: *names
    Trial:
      type: object
      description: One point of an experiment, and what running it gave.
      required: [apiVersion, kind, metadata, spec, status]
      properties:
        <<: &header
          apiVersion: *text
          kind: *text
          metadata: {$ref: "#/components/schemas/Metadata"}
        spec:
          type: object
          properties:
            parameterAssignments: *assignments
            seed: *count
            objective: *object
            runSpec: {<<: *object, description: The rendered job.}
            metricsCollector: *object
            primaryContainerName: *text
            primaryPodLabels: *texts
            successCondition: *text
            failureCondition: *text
            retainRun: *flag
        status:
          type: object
          additionalProperties: false
          properties:
            number: {<<: *count, description: "From 0, in order of creation."}
            startTime: *time
            completionTime: *time
            lastReconcileTime: *time
            conditions: *conditions
            observation: *observation
            feasible: {<<: *flag, description: False outside the constraints.}
            values: *values
            rankKey:
              type: array
              description: Trials rank by this list, lower first, and then by number. Absent if it does not rank.
              items: {type: number}
            cost: *cost
            attributes: *object
            importId: *text
            invalidated: {type: object, description: Its result does not count., properties: {reason: *text, time: *time}}
            attempt: {<<: *count, description: The number of the latest attempt.}
            attempts:
              type: array
              items:
                type: object
                required: [number, outcome]
                properties:
                  number: *count
                  startTime: *time
                  completionTime: *time
                  outcome: {type: string, enum: [Running, Succeeded, Failed, Disrupted, Stopped]}
                  exitCode: {type: integer}
                  worker: *text
                  host: *text
                  git: &git
                    type: object
                    description: Of the working folder. It is dirty if a tracked file has changed.
                    required: [commit]
                    properties: {commit: *text, dirty: *flag}
                  message: *text
    Suggestion:
      type: object
      description: The points that an experiment's sampler has given.
      required: [apiVersion, kind, metadata]
      properties:
        <<: *header
        spec:
          type: object
          properties: {algorithm: *object, earlyStopping: *object, resumePolicy: *text, requests: *count}
        status:
          type: object
          properties:
            startTime: *time
            completionTime: *time
            conditions: *conditions
            suggestionCount: *count
            suggestions:
              type: array
              items: {type: object, properties: {name: *text, parameterAssignments: *assignments, labels: *texts}}
    Pod:
      type: object
      description: Stands in for the trial of the same name, so that kubectl and Katib's SDK find its log.
      properties: {<<: *header, spec: *object, status: *object}
    TrainJob:
      type: object
      description: The job of the trial of the same name, if it is a TrainJob, with the trial's outcome.
      properties: {<<: *header, spec: *object, status: *object}
    ClusterTrainingRuntime:
      type: object
      description: One of Kubeflow Trainer's, or of the configuration's trainer.runtimes.
      properties: {<<: *header, spec: *object}
    Namespace:
      type: object
      description: Exists as soon as it is named.
      properties: {<<: *header, status: *object}
    Event:
      type: object
      description: There are none; see an object's conditions.
      properties: *header

    Metrics:
      type: object
      description: From declared metrics to values.
      additionalProperties: *number
    Ask:
      type: object
      properties:
        count: {type: integer, minimum: 1, default: 1}
        worker: {<<: *text, description: A name that is recorded with each attempt.}
        host: *text
        git: *git
        leaseSeconds: {type: integer, minimum: 1, description: "After so long a silence, the same trial is handed out again."}
        launch: {<<: *flag, description: "For trimpot worker, which runs the template and tells how its job ended."}
    Asked:
      type: object
      required: [items, done]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Trial"}}
        done: {<<: *flag, description: The experiment has finished.}
        launches:
          type: array
          description: With launch, all that trimpot worker needs to run each attempt, and the Secrets that its job names.
          items: *object
    Report:
      type: object
      description: One step's metrics, or several steps as points. Empty metrics are a heartbeat.
      properties:
        <<: &step
          metrics: &metrics {$ref: "#/components/schemas/Metrics"}
          step: *count
          time: {type: string, format: date-time, description: When they were measured; by default on arrival.}
        points:
          type: array
          items:
            type: object
            required: [metrics]
            properties:
              <<: *step
              printed: {type: object, description: "From a collector: {metric: {unit, overdraws}}, for warnings."}
        attempt: &attempt {type: integer, minimum: 1, description: The Trial's status.attempt when it was handed out.}
        offset: {<<: *count, description: "For an attempt with a launch: how many points its collector sent before these."}
        waiting: {<<: *text, description: "With offset: what the job waits for."}
    Verdict:
      type: object
      required: [stop]
      properties:
        stop: {<<: *flag, description: The trial should end now.}
        ignored: {<<: *names, description: Names that the experiment does not declare.}
    Tell:
      type: object
      description: One of metrics, failed, lost and ended.
      properties:
        metrics: *metrics
        failed: {<<: *text, description: Why.}
        lost: {<<: *text, description: "Why the worker gives the trial back, to be handed out again."}
        ended:
          type: object
          description: How the job of an attempt with a launch ended. The trial's conditions judge its status.
          required: [state]
          properties:
            state: {type: string, enum: [Ended, Retry, Disrupted, Stopped, Refused, Blocked]}
            status: *object
            exitCode: *count
            seconds: {type: number, description: How long it ran.}
            secondsAgo: {type: number}
            message: *text
            logTail: *text
            problem: {<<: *text, description: What the collector could not read.}
            hint: {<<: *text, description: Why the collector never read the objective.}
            keptFiles: {<<: *text, description: "What was not uploaded, and where it is."}
            host: *text
            git: *git
        attributes: {<<: *object, description: Kept and exported.}
        host: *text
        git: *git
        attempt: *attempt
    Import:
      type: object
      required: [trials]
      properties:
        trials:
          type: array
          items:
            type: object
            required: [parameters]
            properties:
              id: {description: Text or a whole number. A trial whose id was imported before is skipped.}
              parameters: *object
              metrics: *metrics
              points: {type: array, items: {type: object, required: [metrics], properties: *step}}
              state: {type: string, enum: [Succeeded, EarlyStopped, Failed]}
              attributes: *object
              startTime: *time
              completionTime: *time
        adopt: {<<: *flag, description: "The trials are listed, exported and can be optimal."}
    Imported: {type: object, required: [imported], properties: {imported: *count, skipped: *count}}
    Invalidate:
      type: object
      properties: &invalidate
        reason: *text
        undo: {<<: *flag, description: Makes it valid again.}
    InvalidateMany:
      type: object
      description: One of before and revision, or both.
      properties:
        <<: *invalidate
        before: {<<: *time, description: The trials that started before this.}
        revision: {type: integer, minimum: 1}
    Invalidated: {type: object, required: [trials], properties: {trials: {<<: *count, description: How many changed.}}}
    Advice:
      type: object
      required: [advice]
      properties:
        advice:
          type: array
          items:
            type: object
            required: [type, parameter, message]
            properties:
              type: {type: string, enum: [AtBound, Irrelevant, Failing, Noisy, Plateau, Improving]}
              parameter: {type: string, nullable: true}
              message: *text
              action:
                type: object
                description: An edit that follows the advice, as a JSON Patch.
                properties: {label: *text, patch: {type: array, items: *object}}
    Uploaded: {type: object, required: [size], properties: {size: {<<: *count, description: How much the service has.}}}
    Points:
      type: object
      required: [points]
      properties:
        points:
          type: array
          items:
            type: object
            required: [name, value, step, time]
            properties: {name: *text, value: *number, step: {type: integer}, time: *time}
    Curves:
      type: object
      required: [curves]
      properties:
        curves:
          type: array
          items:
            type: object
            required: [trial, state, steps, values]
            properties:
              trial: *text
              state: *text
              steps: {type: array, items: {type: integer}}
              values: {type: array, items: *number}
    Point: {type: object, required: [parameters], properties: {parameters: *object}}
    Queue:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items: {type: object, properties: {id: *count, parameterAssignments: *assignments, message: *text}}
    Command:
      type: object
      required: [notes]
      properties:
        command: {<<: *text, description: For a POSIX shell. It is absent if no command can stand for the job.}
        program: {<<: *text, description: The primary program and its arguments alone.}
        notes: {type: array, items: *text, description: What the command needs or does not reproduce.}
    Importance:
      type: object
      required: [importance]
      properties:
        importance: {type: object, additionalProperties: {type: number}}
        unsure: {type: boolean, description: Present if quite other shares would explain the trials as well.}
    Rows:
      type: array
      description: A trial's name, state, times, param.NAME, metric.NAME, number, atBest.NAME, cost, seed and attributes. What is missing is null.
      items: *object
    Logs:
      type: object
      required: [attempt, logs]
      properties:
        attempt: *count
        logs: {type: array, items: {type: object, properties: {replica: *text, size: *count, primary: *flag}}}
    Folder: {type: object, required: [path], properties: {path: *text}}
    Files:
      type: object
      required: [files, truncated]
      properties:
        files: {type: array, items: {type: object, properties: {path: *text, size: *count, time: *text}}}
        links: {type: array, items: {type: object, properties: {path: *text, target: *text}}}
        truncated: *flag
    Preview:
      type: object
      required: [experiment, parameterAssignments, warnings]
      properties:
        experiment: {$ref: "#/components/schemas/Experiment"}
        parameterAssignments: *assignments
        job: *object
        warnings: {$ref: "#/components/schemas/Causes"}
    Capabilities:
      type: object
      required: [algorithms, earlyStopping, collectors, collectorSources, runners, workerRunners]
      properties:
        algorithms: *names
        earlyStopping: *names
        collectors: *names
        collectorSources:
          type: object
          additionalProperties: *names
          description: For each collector, the members of metricsCollectorSpec.source that it uses.
        runners: *names
        workerRunners: {<<: *names, description: The runners whose trials outside workers ask for.}
    Endpoint:
      type: object
      properties: {tlsUrl: *text, certificate: {<<: *text, description: "In PEM, if the service made it."}}
    Token:
      type: object
      required: [name, role]
      properties:
        <<: &caller
          name: *text
          namespaces: {<<: *names, description: Left out for all.}
          expires: {<<: *text, description: "A time; in a request also a duration, such as 30d. Left out for never."}
          created: *time
          createdBy: *text
        role: {type: string, enum: [reader, worker, editor, owner]}
        expired: *flag
        token: {<<: *text, description: Only in the reply that makes it.}
    Tokens:
      type: object
      required: [items]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Token"}}}
    Session:
      type: object
      required: [role, version]
      properties:
        <<: *caller
        role: {type: string, enum: [reader, worker, editor, owner, none]}
        runners: {<<: *names, description: Those to which the token may submit.}
        version: *text
        defaultRunner: *text
