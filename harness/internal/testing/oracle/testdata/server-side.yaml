a field is dropped:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            rollingUpdate:
              maxSurge: 25%
              maxUnavailable: 25%
            type: RollingUpdate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
a large CRD:
  objects:
    CustomResourceDefinition widgets.NS.example.test:
      content:
        spec:
          conversion:
            strategy: None
          group: NS.example.test
          names:
            kind: Widget
            listKind: WidgetList
            plural: widgets
            singular: widget
          scope: Namespaced
          versions:
          - name: v1
            schema:
              openAPIV3Schema:
                description: ""
                type: object
            served: true
            storage: true
      uid: kept
env twice:
  failed: true
  message: 'exit status 1: Error from server: failed to create typed patch object
    (NS/app; apps/v1, Kind=Deployment): .spec.template.spec.containers[name="main"].env:
    duplicate entries for key [name="A"]'
port twice:
  failed: true
  message: 'exit status 1: Error from server: failed to create typed patch object
    (NS/app; apps/v1, Kind=Deployment): .spec.template.spec.containers[name="main"].ports:
    duplicate entries for key [containerPort=80,protocol="TCP"]'
recreate:
  failed: true
  message: 'exit status 1: The Deployment "app" is invalid: spec.strategy.rollingUpdate:
    Forbidden: may not be specified when strategy `type` is ''Recreate'''
recreate after a whole rollingUpdate:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            type: Recreate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
recreate after half a rollingUpdate:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            type: Recreate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
recreate with a null rollingUpdate:
  failed: true
  message: 'exit status 1: The Deployment "app" is invalid: spec.strategy.rollingUpdate:
    Forbidden: may not be specified when strategy `type` is ''Recreate'''
scaled:
  objects:
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 3
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: one
          strategy:
            rollingUpdate:
              maxSurge: 25%
              maxUnavailable: 25%
            type: RollingUpdate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: one
            spec:
              containers:
              - image: example.test/app:1
                imagePullPolicy: IfNotPresent
                name: main
                resources: {}
                terminationMessagePath: /dev/termination-log
                terminationMessagePolicy: File
              dnsPolicy: ClusterFirst
              restartPolicy: Always
              schedulerName: default-scheduler
              securityContext: {}
              terminationGracePeriodSeconds: 30
      uid: kept
selector:
  failed: true
  message: 'exit status 1: The Deployment "app" is invalid: spec.selector: Invalid
    value: v1.LabelSelector{MatchLabels:map[string]string{"app":"two"}, MatchExpressions:[]v1.LabelSelectorRequirement(nil)}:
    field is immutable'
unknown field:
  failed: true
  message: 'exit status 1: Error from server: failed to create typed patch object
    (NS/app; apps/v1, Kind=Deployment): .spec.template.spec.containers[name="main"].imagePolicy:
    field not declared in schema'
