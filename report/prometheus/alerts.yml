# Prometheus alert rules for `evtap metrics`. Copy this file, and set the limits for your service.
groups:
  - name: evtap
    rules:
      - alert: EvtapTargetDown
        expr: evtap_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No traced process of {{ $labels.target }} is answering. Check that it runs with evtap."
      - alert: EvtapProcessSilent
        expr: evtap_processes{state="silent"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A process of {{ $labels.target }} is stopped or does not answer."
      - alert: EvtapEventsLost
        expr: rate(evtap_lost_events_total[5m]) > 0 or rate(evtap_lost_bytes_total[5m]) > 0
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "evtap is losing events of {{ $labels.target }}, so its metrics are incomplete."
      - alert: EvtapSpanErrors
        expr: rate(evtap_span_errors_total[5m]) / rate(evtap_span_duration_seconds_count[5m]) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of the {{ $labels.span }} spans are failing in {{ $labels.target }}."
      - alert: EvtapStalls
        expr: rate(evtap_stalled_seconds_total[5m]) / rate(evtap_process_seconds_total[5m]) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A thread that does not yield is stalling {{ $labels.target }}. Run evtap totals to see which."
      - alert: EvtapGcTime
        expr: rate(evtap_gc_pause_seconds_sum[5m]) / rate(evtap_process_seconds_total[5m]) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} is stopped for GC over 25% of the time. Run evtap totals for advice."
      - alert: EvtapRunQueue
        expr: evtap_threads{state="runnable"} > ignoring (state) 10 * evtap_capabilities
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Many threads of {{ $labels.target }} are ready to run, but are waiting for a capability."
      - alert: EvtapLockWaits
        expr: sum without (on) (rate(evtap_wait_seconds_total{on=~"MVar|STM|black hole"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Threads of {{ $labels.target }} spend much time waiting for each other."
      - alert: EvtapDeadlock
        expr: evtap_findings{kind="deadlock"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.target }} has a deadlock. Run evtap threads to see where."
      - alert: EvtapFinding
        expr: evtap_findings{kind=~"stuck|convoy|contention|leak"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} has a {{ $labels.kind }} finding. Run evtap totals to read it."
      - alert: EvtapTriggerFired
        expr: increase(evtap_triggers_fired_total[5m]) > 0
        labels: {severity: info}
        annotations:
          summary: "A trigger of {{ $labels.target }} has written a snapshot."
      - alert: EvtapTriggerStorm
        expr: increase(evtap_triggers_skipped_total[5m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.target }} goes over a trigger's limit so often that most cases get no snapshot."
