# The snmp_exporter module for `fabtop diagnose --prometheus URL --mapping snmp`.
#
# This is the form for snmp_exporter up to 0.22, where `auth` and `version` go below `fabtop`. For
# later versions, indent it all under `modules:`, and keep the credentials in `auths:`.
#
# A switch that lacks one of the MIBs gives no series of it.
fabtop:
  get:
  - 1.3.6.1.2.1.1.5.0
  walk:
  - 1.3.6.1.2.1.31.1.1.1.1 # ifName
  - 1.3.6.1.2.1.31.1.1.1.15 # ifHighSpeed
  - 1.3.6.1.2.1.2.2.1.8 # ifOperStatus
  - 1.3.6.1.2.1.31.1.1.1.6 # ifHCInOctets
  - 1.3.6.1.2.1.31.1.1.1.7 # ifHCInUcastPkts
  - 1.3.6.1.2.1.31.1.1.1.10 # ifHCOutOctets
  - 1.3.6.1.2.1.31.1.1.1.11 # ifHCOutUcastPkts
  - 1.3.6.1.2.1.2.2.1.13 # ifInDiscards
  - 1.3.6.1.2.1.2.2.1.14 # ifInErrors
  - 1.3.6.1.2.1.2.2.1.19 # ifOutDiscards
  - 1.3.6.1.2.1.2.2.1.20 # ifOutErrors
  - 1.3.6.1.4.1.9.9.813.1.2.1.2 # cpfcIfPriorityRequests
  - 1.3.6.1.4.1.9.9.813.1.2.1.3 # cpfcIfPriorityIndications
  - 1.3.6.1.4.1.30065.3.11.1.1.1.3 # aristaPfcPriorityRequests
  - 1.3.6.1.4.1.30065.3.11.1.1.1.4 # aristaPfcPriorityIndications
  - 1.3.6.1.4.1.33049.15.1.1.1.8 # mellanoxQoSPrioRxPausePkts
  - 1.3.6.1.4.1.33049.15.1.1.1.9 # mellanoxQoSPrioRxPauseDuration
  - 1.3.6.1.4.1.33049.15.1.1.1.15 # mellanoxQoSPrioTxPausePkts
  - 1.0.8802.1.1.2.1.3.7.1.3 # lldpLocPortId
  - 1.0.8802.1.1.2.1.3.7.1.4 # lldpLocPortDesc
  - 1.0.8802.1.1.2.1.4.1.1.5 # lldpRemChassisId
  - 1.0.8802.1.1.2.1.4.1.1.7 # lldpRemPortId
  - 1.0.8802.1.1.2.1.4.1.1.8 # lldpRemPortDesc
  - 1.0.8802.1.1.2.1.4.1.1.9 # lldpRemSysName
  metrics:
  - {name: sysName, oid: 1.3.6.1.2.1.1.5, type: DisplayString}

  # IF-MIB
  - name: ifHighSpeed
    oid: 1.3.6.1.2.1.31.1.1.1.15
    type: gauge
    indexes: &interface
    - {labelname: ifIndex, type: gauge}
    lookups: &name
    - {labels: [ifIndex], labelname: ifName, oid: 1.3.6.1.2.1.31.1.1.1.1, type: DisplayString}
  - name: ifOperStatus
    oid: 1.3.6.1.2.1.2.2.1.8
    type: gauge
    indexes: *interface
    lookups: *name
  - name: ifHCInOctets
    oid: 1.3.6.1.2.1.31.1.1.1.6
    type: counter
    indexes: *interface
    lookups: *name
  - name: ifHCInUcastPkts
    oid: 1.3.6.1.2.1.31.1.1.1.7
    type: counter
    indexes: *interface
    lookups: *name
  - name: ifHCOutOctets
    oid: 1.3.6.1.2.1.31.1.1.1.10
    type: counter
    indexes: *interface
    lookups: *name
  - name: ifHCOutUcastPkts
    oid: 1.3.6.1.2.1.31.1.1.1.11
    type: counter
    indexes: *interface
    lookups: *name
  - name: ifInDiscards
    oid: 1.3.6.1.2.1.2.2.1.13
    type: counter
    indexes: *interface
    lookups: *name
  - name: ifInErrors
    oid: 1.3.6.1.2.1.2.2.1.14
    type: counter
    indexes: *interface
    lookups: *name
  - name: ifOutDiscards
    oid: 1.3.6.1.2.1.2.2.1.19
    type: counter
    indexes: *interface
    lookups: *name
  - name: ifOutErrors
    oid: 1.3.6.1.2.1.2.2.1.20
    type: counter
    indexes: *interface
    lookups: *name

  # CISCO-PFC-EXT-MIB, which SONiC has too, ARISTA-PFC-MIB and MELLANOX-QOS-MIB
  - name: cpfcIfPriorityRequests
    oid: 1.3.6.1.4.1.9.9.813.1.2.1.2
    type: counter
    indexes: &priority
    - {labelname: ifIndex, type: gauge}
    - {labelname: priority, type: gauge}
    lookups: *name
  - name: cpfcIfPriorityIndications
    oid: 1.3.6.1.4.1.9.9.813.1.2.1.3
    type: counter
    indexes: *priority
    lookups: *name
  - name: aristaPfcPriorityRequests
    oid: 1.3.6.1.4.1.30065.3.11.1.1.1.3
    type: counter
    indexes: *priority
    lookups: *name
  - name: aristaPfcPriorityIndications
    oid: 1.3.6.1.4.1.30065.3.11.1.1.1.4
    type: counter
    indexes: *priority
    lookups: *name
  - name: mellanoxQoSPrioRxPausePkts
    oid: 1.3.6.1.4.1.33049.15.1.1.1.8
    type: counter
    indexes: *priority
    lookups: *name
  - name: mellanoxQoSPrioRxPauseDuration
    oid: 1.3.6.1.4.1.33049.15.1.1.1.9
    type: counter
    indexes: *priority
    lookups: *name
  - name: mellanoxQoSPrioTxPausePkts
    oid: 1.3.6.1.4.1.33049.15.1.1.1.15
    type: counter
    indexes: *priority
    lookups: *name

  # LLDP-MIB. Its time mark is dropped, since each new one would begin a new series.
  - name: lldpRemChassisId
    oid: 1.0.8802.1.1.2.1.4.1.1.5
    type: OctetString
    indexes: &neighbour
    - {labelname: lldpRemTimeMark, type: gauge}
    - {labelname: lldpRemLocalPortNum, type: gauge}
    - {labelname: lldpRemIndex, type: gauge}
    lookups: &local
    - {labels: [lldpRemLocalPortNum], labelname: lldpLocPortId, oid: 1.0.8802.1.1.2.1.3.7.1.3, type: OctetString}
    - {labels: [lldpRemLocalPortNum], labelname: lldpLocPortDesc, oid: 1.0.8802.1.1.2.1.3.7.1.4, type: DisplayString}
    - {labels: [], labelname: lldpRemTimeMark}
  - name: lldpRemPortId
    oid: 1.0.8802.1.1.2.1.4.1.1.7
    type: OctetString
    indexes: *neighbour
    lookups: *local
  - name: lldpRemPortDesc
    oid: 1.0.8802.1.1.2.1.4.1.1.8
    type: DisplayString
    indexes: *neighbour
    lookups: *local
  - name: lldpRemSysName
    oid: 1.0.8802.1.1.2.1.4.1.1.9
    type: DisplayString
    indexes: *neighbour
    lookups: *local
