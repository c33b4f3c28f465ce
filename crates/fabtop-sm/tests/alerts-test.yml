rule_files: [../../../deploy/fabtop-sm-alerts.yml]
tests:
  # Each rule has a manager with the fault, and a well one that is most like it.
  - interval: 1m
    input_series:
      - {series: 'fabtop_sm_healthy{instance="ill"}', values: 1 0x19}
      - {series: 'fabtop_sm_healthy{instance="well"}', values: 1x13 0 0 1x5}
      - {series: 'fabtop_sm_routings_refused_total{instance="ill"}', values: 0x9 1x10}
      - {series: 'fabtop_sm_routings_refused_total{instance="well"}', values: 3x20}
      - {series: 'fabtop_sm_smps_sent_total{instance="ill"}', values: 0+100x20}
      - {series: 'fabtop_sm_smps_lost_total{instance="ill"}', values: 0+10x20}
      - {series: 'fabtop_sm_smps_sent_total{instance="well"}', values: 0+100x20}
      - {series: 'fabtop_sm_smps_lost_total{instance="well"}', values: 0+1x20}
      - {series: 'fabtop_sm_drained_parts{instance="ill"}', values: 1x1500}
      - {series: 'fabtop_sm_drained_parts{instance="well"}', values: 0x1300 1x200}
      - {series: 'fabtop_sm_role{job="split",instance="a",role="master"}', values: 1x20}
      - {series: 'fabtop_sm_role{job="split",instance="b",role="master"}', values: 1x20}
      - {series: 'fabtop_sm_role{job="whole",instance="c",role="master"}', values: 1x20}
      - {series: 'fabtop_sm_role{job="whole",instance="d",role="master"}', values: 0x20}
      - {series: 'fabtop_sm_priority{job="sm",instance="ill"}', values: 0 0 stale}
      - {series: 'up{job="sm",instance="ill"}', values: 1 1 0x18}
      - {series: 'up{job="node",instance="no manager"}', values: 0x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: FabtopSmUnhealthy
        exp_alerts:
          - exp_labels: {instance: ill, severity: critical}
            exp_annotations: {summary: "ill neither has its subnet up nor stands by; see fabtop-sm status"}
      - eval_time: 15m
        alertname: FabtopSmRoutesRefused
        exp_alerts:
          - exp_labels: {instance: ill, severity: critical}
            exp_annotations: {summary: "ill found no routes that pass their audit, and sent none"}
      - eval_time: 15m
        alertname: FabtopSmLosesSmps
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "ill gets no reply to over 5% of its SMPs"}
      - eval_time: 1450m
        alertname: FabtopSmStillDrained
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations: {summary: "ill has had a switch or a link drained for a day"}
      - eval_time: 15m
        alertname: FabtopSmSeveralMasters
        exp_alerts:
          - exp_labels: {job: split, severity: critical}
            exp_annotations: {summary: "split has several masters, so its subnet is split or their SM_Keys differ"}
      - eval_time: 15m
        alertname: FabtopSmDown
        exp_alerts:
          - exp_labels: {job: sm, instance: ill, severity: critical}
            exp_annotations: {summary: "The subnet manager at ill does not answer"}
