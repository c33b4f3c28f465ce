groups:
  - name: fabtop
    rules:
      - alert: FabtopCriticalFinding
        expr: fabtop_finding{severity="critical", check!~"link-down|adapter-missing|uplinks-missing|link-flapping"}
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.check }} at {{ $labels.location }}"}
      - alert: FabtopBadCable
        expr: fabtop_finding{check=~"link-errors|link-degraded|link-ber|module-health", severity="warning"}
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.check }} at {{ $labels.location }}"}
      - alert: FabtopRdmaTrouble
        expr: fabtop_finding{check=~"rdma-errors|pause-storm", severity="warning"}
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.check }} at {{ $labels.location }}"}
      - alert: FabtopSwitchUnhealthy
        expr: fabtop_finding{check="switch-health", severity="warning"}
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.location }} is hot, or has a failed fan or power supply"}
      # These two keep their finding's severity. A switch with all its links is one alert.
      - alert: FabtopLinkDown
        expr: fabtop_finding{check=~"link-down|adapter-missing|uplinks-missing"}
        for: 2m
        annotations: {summary: "{{ $labels.check }} at {{ $labels.location }}"}
      - alert: FabtopLinkFlapping
        expr: fabtop_finding{check="link-flapping"}
        for: 2m
        annotations: {summary: "{{ $labels.location }} flaps"}
      - alert: FabtopManagerChanged
        expr: fabtop_finding{id=~"subnet-manager:failover.*"}
        annotations: {summary: "The subnet manager at {{ $labels.location }} is no longer master"}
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
