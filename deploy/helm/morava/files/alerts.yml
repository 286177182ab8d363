groups:
  - name: morava-platform
    rules:
      - alert: MoravaGatewayDown
        expr: absent(up{job="morava", component="gateway"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The gateway is down, so the PACS cannot send.
          action: Read the last lines of its log, which name the cause. It resumes from its disk. Then have the PACS send again what it could not.
      - alert: MoravaServiceDown
        # A target that is gone has no `up` at all. Workers are left out, since they scale to zero.
        expr: |
          group by (component) (max_over_time(up{job="morava", component!~"gateway|.*-worker"}[1d]))
          unless on (component) up{job="morava"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No replica of {{ $labels.component }} answers.
          action: Read its log, and look for a kill for memory. Its work waits on the queue meanwhile.
      - alert: MoravaBrokerUnreachable
        expr: min by (component) (morava_broker_connected) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.component }} cannot reach the broker."
          action: Check NATS, its disk and its certificate's expiry. The gateway spools images meanwhile, and services reconnect by themselves.
      - alert: MoravaDiskLow
        expr: morava_free_disk_bytes < 5 * 2^30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The gateway has under 5 GiB free, and stops taking images at 1 GiB.
          action: Grow its volume, or lower `retention.size_gib`. Undelivered and failed studies are never purged; `morava studies list --stuck` shows them.

  - name: morava-pacs
    rules:
      - alert: MoravaIntakeRefusing
        expr: sum(increase(morava_objects_received_total{result="no_room"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The gateway is turning images away for want of room.
          action: Its log says whether the disk or the backlog is full. Free the disk or add workers, then have the PACS send again.
      - alert: MoravaAnalysisBehind
        expr: morava_oldest_pending_seconds > 600
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An image has awaited analysis for over ten minutes.
          action: On the pipeline's dashboard, find the stage with the backlog. Start it if it is down, or give it more replicas.
      - alert: MoravaImagesFailed
        expr: morava_jobs{status="failed"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Images have failed analysis after three attempts.
          action: "`morava jobs list --failed` gives the reasons. Remove the cause, then run `morava jobs replay --all`."
      - alert: MoravaReportsFailing
        expr: increase(morava_report_errors_total[10m]) > 2
        labels: {severity: warning}
        annotations:
          summary: A study's report cannot be built.
          action: Check the gateway's disk, and its log for the place of the fault. The report is tried again by itself.
      - alert: MoravaResultsUndelivered
        expr: morava_oldest_undelivered_seconds{state="pending"} > 900
        labels: {severity: critical}
        annotations:
          summary: Results for {{ $labels.destination }} have waited over 15 minutes.
          action: "`morava doctor` tests the destination. Delivery resumes by itself once it answers."
      - alert: MoravaResultsParked
        expr: morava_undelivered_objects{state="parked"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} has refused results for good."
          action: "`morava studies list --stuck` gives its reason. Have it accept that format, or change `formats`, then run `morava studies resend`."
      - alert: MoravaSenderSilent
        expr: time() - morava_sender_last_image_timestamp_seconds{sender!=""} > 3 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.sender }} has sent nothing for three days."
          action: Check its routing rule, and send a C-ECHO from it. If it is retired, take it off `senders`.
      - alert: MoravaScoresDrifting
        expr: |
          abs(sum(increase(morava_top_score_sum[1d])) / sum(increase(morava_top_score_count[1d]))
            - sum(increase(morava_top_score_sum[14d] offset 1d)) / sum(increase(morava_top_score_count[14d] offset 1d))) > 0.1
          and sum(increase(morava_top_score_count[1d])) >= 100
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The day's mean score is over 0.1 away from that of the two weeks before.
          action: Ask whether a unit, its processing or the model has changed. Set `shadow = true` until a radiologist has looked at recent marks.
      - alert: MoravaReliabilityFalling
        expr: |
          sum(increase(morava_mark_reliability_sum[14d] offset 1d)) / sum(increase(morava_mark_reliability_count[14d] offset 1d))
            - sum(increase(morava_mark_reliability_sum[1d])) / sum(increase(morava_mark_reliability_count[1d])) > 0.1
          and sum(increase(morava_mark_reliability_count[1d])) >= 30
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The day's marks are over 0.1 less reliable than those of the two weeks before.
          action: The images may be unlike the model's training. Look at recent studies' warnings in the console, and consider fine-tuning.

  - name: morava-research
    rules:
      - alert: MoravaRunWithoutWorkers
        expr: sum(morava_fleet_runs{state="waiting"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An optimisation run has waited 15 minutes for a worker.
          action: "`morava workers list` shows who is there and who is excluded. Start workers that have the run's objective, and check KEDA."
      - alert: MoravaQueueStalled
        expr: |
          max by (queue) (min_over_time(morava_queue_backlog{queue=~"simulation|tables"}[90m])) > 0
          unless on (queue) label_replace(sum by (service) (increase(morava_calls_total{via="queue"}[90m])) > 0, "queue", "$1", "service", "(.*)")
        for: 75m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.queue }} queue has work, and has finished none for over an hour.
          action: Check that its workers start, and that they are not being killed for memory.
