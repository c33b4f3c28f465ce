# FabtopSmSeveralMasters takes each `job` for the managers of one subnet.
groups:
  - name: fabtop-sm
    rules:
      - alert: FabtopSmUnhealthy
        expr: fabtop_sm_healthy == 0
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} neither has its subnet up nor stands by; see fabtop-sm status"}
      - alert: FabtopSmRoutesRefused
        expr: increase(fabtop_sm_routings_refused_total[10m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} found no routes that pass their audit, and sent none"}
      - alert: FabtopSmLosesSmps
        expr: rate(fabtop_sm_smps_lost_total[5m]) > 0.05 * rate(fabtop_sm_smps_sent_total[5m])
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} gets no reply to over 5% of its SMPs"}
      - alert: FabtopSmStillDrained
        expr: fabtop_sm_drained_parts > 0
        for: 1d
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has had a switch or a link drained for a day"}
      - alert: FabtopSmSeveralMasters
        expr: sum by (job) (fabtop_sm_role{role="master"}) > 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.job }} has several masters, so its subnet is split or their SM_Keys differ"}
      - alert: FabtopSmDown
        expr: up == 0 and on (job, instance) last_over_time(fabtop_sm_priority[1d])
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The subnet manager at {{ $labels.instance }} does not answer"}
