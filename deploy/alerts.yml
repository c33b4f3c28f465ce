groups:
  - name: fabtop
    rules:
      - alert: FabtopCriticalFinding
        expr: fabtop_finding{severity="critical"}
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.check }} at {{ $labels.location }}"}
      - alert: FabtopBadCable
        expr: fabtop_finding{check=~"link-errors|link-degraded", severity="warning"}
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.check }} at {{ $labels.location }}"}
      - alert: FabtopLinkDown
        expr: >
          fabtop_port_info and on (instance, node, port)
          (fabtop_port_up == 0 and max_over_time(fabtop_port_up[1d]) == 1)
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.name }} is down"}
      - alert: FabtopSourceStuck
        expr: fabtop_source_up == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} gets no readings from {{ $labels.source }}"}
      - alert: FabtopSamplesDropped
        expr: increase(fabtop_remote_write_dropped_samples_total[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} drops samples: {{ $labels.reason }}"}
      - alert: FabtopRecordingFails
        expr: fabtop_recording_up == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot write its recording"}
