CRDs are replaced:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: two
      uid: kept
    ConfigMap NS/root:
      uid: kept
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
                description: two
                type: object
            served: true
            storage: true
      uid: kept
CRDs stay:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: two
      uid: kept
    ConfigMap NS/root:
      uid: kept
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
                description: one
                type: object
            served: true
            storage: true
      uid: kept
a CRD is pruned:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: one
      uid: kept
    ConfigMap NS/root:
      uid: kept
a binding's role:
  failed: true
  message: |
    Kustomization NS/app: RoleBinding/NS/app dry-run failed (Invalid): RoleBinding.rbac.authorization.k8s.io "app" is invalid: roleRef: Invalid value: rbac.RoleRef{APIGroup:"rbac.authorization.k8s.io", Kind:"ClusterRole", Name:"edit"}: cannot change roleRef
a field is dropped:
  objects:
    ConfigMap NS/root:
      uid: kept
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
a filtered range:
  objects:
    ConfigMap NS/app:
      content:
        data:
          added: "12"
          version: "1.1"
      uid: kept
a hook is not post-rendered:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: one
      uid: kept
    ConfigMap NS/hook:
      content:
        data:
          a: one
      uid: made anew
    ConfigMap NS/root:
      uid: kept
a hook is post-rendered:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: one
      uid: kept
    ConfigMap NS/hook:
      content:
        data:
          a: one
          b: c
      uid: made anew
    ConfigMap NS/root:
      uid: kept
a key twice:
  failed: true
  message: |-
    HelmRelease NS/app: Helm upgrade failed for release NS/app with chart app@1.0.0+e561b984db56: error while running post render on files: map[string]interface {}(nil): yaml: unmarshal errors:
      line 4: mapping key "a" already defined at line 4
a key twice in a file:
  failed: true
  message: |-
    Kustomization NS/app: kustomize build failed: map[string]interface {}(nil): yaml: unmarshal errors:
      line 4: mapping key "a" already defined at line 4
a literal:
  objects:
    ConfigMap NS/app:
      content:
        data:
          values: '{"a":"x,y","b":"default"}'
      uid: kept
    ConfigMap NS/root:
      uid: kept
    ConfigMap NS/values:
      content:
        data:
          text: x,y
          values.yaml: '{a: listed, c: listed}'
          word: target
      uid: kept
a misspelt field:
  failed: true
  message: |
    Kustomization NS/a-root: Kustomization/NS/app dry-run failed: failed to create typed patch object (NS/app; kustomize.toolkit.fluxcd.io/v1, Kind=Kustomization): .spec.namePrefx: field not declared in schema
a misspelt field of a release:
  failed: true
  message: |
    Kustomization NS/a-root: HelmRelease/NS/app dry-run failed: failed to create typed patch object (NS/app; helm.toolkit.fluxcd.io/v2, Kind=HelmRelease): .spec.valueFrom: field not declared in schema
a patch:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: one
          b: c
      uid: kept
    ConfigMap NS/root:
      uid: kept
a prefix:
  objects:
    ConfigMap NS/new-app:
      content:
        data:
          a: one
      uid: new
    ConfigMap NS/root:
      uid: kept
    PersistentVolumeClaim NS/new-data:
      content:
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Mi
          storageClassName: standard
          volumeMode: Filesystem
      uid: new
a tag in a registry:
  objects:
    ConfigMap NS/app:
      content:
        data:
          added: "12"
          version: "1.1"
      uid: kept
a tag replaces a digest:
  objects:
    ConfigMap NS/root:
      uid: kept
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
              - image: example.test/app:3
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
a target path:
  objects:
    ConfigMap NS/app:
      content:
        data:
          values: '{"a":"default","b":"default","m":{"a":"target"}}'
      uid: kept
    ConfigMap NS/root:
      uid: kept
    ConfigMap NS/values:
      content:
        data:
          text: x,y
          values.yaml: '{a: listed, c: listed}'
          word: target
      uid: kept
a target path at the top:
  objects:
    ConfigMap NS/app:
      content:
        data:
          values: '{"a":"inline","b":"default"}'
      uid: kept
    ConfigMap NS/root:
      uid: kept
    ConfigMap NS/values:
      content:
        data:
          text: x,y
          values.yaml: '{a: listed, c: listed}'
          word: target
      uid: kept
always substituted:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: one
      uid: kept
    ConfigMap NS/root:
      uid: kept
an immutable field:
  failed: true
  message: |
    Kustomization NS/app: Deployment/NS/app dry-run failed (Invalid): Deployment.apps "app" is invalid: spec.selector: Invalid value: v1.LabelSelector{MatchLabels:map[string]string{"app":"two"}, MatchExpressions:[]v1.LabelSelectorRequirement(nil)}: field is immutable
an object changes:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: two
      uid: kept
    ConfigMap NS/root:
      uid: kept
an undefined variable:
  failed: true
  message: 'Kustomization NS/app: post build failed for ''ConfigMap.v1.[noGrp]/app'':
    envsubst error: variable substitution failed: variable not set (strict mode):
    "ZONE"'
an undefined variable in upper case:
  failed: true
  message: 'Kustomization NS/app: post build failed for ''ConfigMap.v1.[noGrp]/app'':
    envsubst error: variable substitution failed: variable not set (strict mode):
    "ZONE"'
common labels:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: one
        labels:
          team: a
      uid: kept
    ConfigMap NS/root:
      uid: kept
env twice:
  failed: true
  message: 'HelmRelease NS/app: Helm upgrade failed for release NS/app with chart
    app@1.0.0+88c98b6e3538: server-side apply failed for object NS/app apps/v1, Kind=Deployment:
    failed to create typed patch object (NS/app; apps/v1, Kind=Deployment): .spec.template.spec.containers[name="main"].env:
    duplicate entries for key [name="A"]'
forced:
  objects:
    ConfigMap NS/root:
      uid: kept
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: two
          strategy:
            rollingUpdate:
              maxSurge: 25%
              maxUnavailable: 25%
            type: RollingUpdate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: two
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
      uid: made anew
if not present:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: one
      uid: kept
    ConfigMap NS/root:
      uid: kept
ignored from now on:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: one
      uid: kept
    ConfigMap NS/root:
      uid: kept
images are merged:
  objects:
    ConfigMap NS/root:
      uid: kept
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
              - image: mirror.test/app:3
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
installed client-side:
  objects:
    ConfigMap NS/root:
      uid: kept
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
              - env:
                - name: A
                  value: a
                - name: A
                  value: b
                image: example.test/app:1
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
moved to server-side:
  failed: true
  message: 'HelmRelease NS/app: Helm upgrade failed for release NS/app with chart
    app@1.0.0+6e868a13fd22: server-side apply failed for object NS/app apps/v1, Kind=Deployment:
    failed to create typed patch object (NS/app; apps/v1, Kind=Deployment): .spec.template.spec.containers[name="main"].env:
    duplicate entries for key [name="A"]'
no hooks:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: two
      uid: kept
    ConfigMap NS/root:
      uid: kept
no tag:
  objects:
    ConfigMap NS/app:
      content:
        data:
          added: "12"
          version: "1.5"
      uid: kept
no variables:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: ${ZONE:=one}
      uid: kept
    ConfigMap NS/root:
      uid: kept
not pruned:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: two
      uid: kept
    ConfigMap NS/root:
      uid: kept
    PersistentVolumeClaim NS/data:
      content:
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Mi
          storageClassName: standard
          volumeMode: Filesystem
      uid: kept
one object is forced:
  objects:
    ConfigMap NS/root:
      uid: kept
    Deployment NS/app:
      content:
        spec:
          paused: true
          progressDeadlineSeconds: 600
          replicas: 1
          revisionHistoryLimit: 10
          selector:
            matchLabels:
              app: two
          strategy:
            rollingUpdate:
              maxSurge: 25%
              maxUnavailable: 25%
            type: RollingUpdate
          template:
            metadata:
              creationTimestamp: null
              labels:
                app: two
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
      uid: made anew
port twice:
  failed: true
  message: 'HelmRelease NS/app: Helm upgrade failed for release NS/app with chart
    app@1.0.0+72e2105a18d0: server-side apply failed for object NS/app apps/v1, Kind=Deployment:
    failed to create typed patch object (NS/app; apps/v1, Kind=Deployment): .spec.template.spec.containers[name="main"].ports:
    duplicate entries for key [containerPort=80,protocol="TCP"]'
prune disabled:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: two
      uid: kept
    ConfigMap NS/root:
      uid: kept
    PersistentVolumeClaim NS/data:
      content:
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Mi
          storageClassName: standard
          volumeMode: Filesystem
      uid: kept
pruned:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: one
      uid: kept
    ConfigMap NS/root:
      uid: kept
reconciling is disabled:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: one
      uid: kept
    ConfigMap NS/root:
      uid: kept
recreate:
  failed: true
  message: 'HelmRelease NS/app: Helm upgrade failed for release NS/app with chart
    app@1.0.0+6c1a5760e27f: server-side apply failed for object NS/app apps/v1, Kind=Deployment:
    Deployment.apps "app" is invalid: spec.strategy.rollingUpdate: Forbidden: may
    not be specified when strategy `type` is ''Recreate'''
recreate after a whole rollingUpdate:
  objects:
    ConfigMap NS/root:
      uid: kept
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
    ConfigMap NS/root:
      uid: kept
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
  message: 'HelmRelease NS/app: Helm upgrade failed for release NS/app with chart
    app@1.0.0+2981294f48f1: server-side apply failed for object NS/app apps/v1, Kind=Deployment:
    Deployment.apps "app" is invalid: spec.strategy.rollingUpdate: Forbidden: may
    not be specified when strategy `type` is ''Recreate'''
scaled:
  objects:
    ConfigMap NS/root:
      uid: kept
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
  message: 'HelmRelease NS/app: Helm upgrade failed for release NS/app with chart
    app@1.0.0+62ce5f9c3398: server-side apply failed for object NS/app apps/v1, Kind=Deployment:
    Deployment.apps "app" is invalid: spec.selector: Invalid value: v1.LabelSelector{MatchLabels:map[string]string{"app":"two"},
    MatchExpressions:[]v1.LabelSelectorRequirement(nil)}: field is immutable'
the HelmRelease is deleted:
  objects:
    ConfigMap NS/root:
      uid: kept
the Kustomization is deleted:
  objects:
    ConfigMap NS/root:
      uid: kept
the Kustomization orphans:
  objects:
    ConfigMap NS/root:
      uid: kept
    PersistentVolumeClaim NS/data:
      content:
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Mi
          storageClassName: standard
          volumeMode: Filesystem
      uid: kept
the chart is renamed:
  objects:
    ConfigMap NS/root:
      uid: kept
    PersistentVolumeClaim NS/data:
      content:
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Mi
          storageClassName: standard
          volumeMode: Filesystem
      uid: made anew
the chart is renamed in place:
  objects:
    ConfigMap NS/root:
      uid: kept
    PersistentVolumeClaim NS/data:
      content:
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Mi
          storageClassName: standard
          volumeMode: Filesystem
      uid: kept
the commit is in the version:
  failed: true
  message: 'HelmRelease NS/app: Helm upgrade failed for release NS/app with chart
    app@1.0.0+f07fe5b8e3e9: server-side apply failed for object NS/app /v1, Kind=ConfigMap:
    ConfigMap "app" is invalid: metadata.labels: Invalid value: "1.0.0+f07fe5b8e3e9":
    a valid label must be an empty string or consist of alphanumeric characters, ''-'',
    ''_'' or ''.'', and must start and end with an alphanumeric character (e.g. ''MyValue'',  or
    ''my_value'',  or ''12345'', regex used for validation is ''(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?'')'
the release is renamed:
  objects:
    ConfigMap NS/root:
      uid: kept
    PersistentVolumeClaim NS/data:
      content:
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Mi
          storageClassName: standard
          volumeMode: Filesystem
      uid: made anew
the schema is not checked:
  objects:
    ConfigMap NS/app:
      content:
        data:
          values: '{"a":1,"b":"default"}'
      uid: kept
    ConfigMap NS/root:
      uid: kept
    ConfigMap NS/values:
      content:
        data:
          text: x,y
          values.yaml: '{a: listed, c: listed}'
          word: target
      uid: kept
the storage namespace:
  objects:
    ConfigMap NS/root:
      uid: kept
    PersistentVolumeClaim NS/data:
      content:
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Mi
          storageClassName: standard
          volumeMode: Filesystem
      uid: made anew
the target namespace:
  objects:
    ConfigMap NS/root:
      uid: kept
    PersistentVolumeClaim NS-other/data:
      content:
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Mi
          storageClassName: standard
          volumeMode: Filesystem
      uid: new
unknown field:
  failed: true
  message: 'HelmRelease NS/app: Helm upgrade failed for release NS/app with chart
    app@1.0.0+1dd51e54d55a: server-side apply failed for object NS/app apps/v1, Kind=Deployment:
    failed to create typed patch object (NS/app; apps/v1, Kind=Deployment): .spec.template.spec.containers[name="main"].imagePolicy:
    field not declared in schema'
values are preserved:
  objects:
    ConfigMap NS/app:
      content:
        data:
          values: '{"a":"default","b":"default","c":"old","d":"new"}'
      uid: kept
    ConfigMap NS/root:
      uid: kept
    ConfigMap NS/values:
      content:
        data:
          text: x,y
          values.yaml: '{a: listed, c: listed}'
          word: target
      uid: kept
values are reset:
  objects:
    ConfigMap NS/app:
      content:
        data:
          values: '{"a":"default","b":"default","d":"new"}'
      uid: kept
    ConfigMap NS/root:
      uid: kept
    ConfigMap NS/values:
      content:
        data:
          text: x,y
          values.yaml: '{a: listed, c: listed}'
          word: target
      uid: kept
values that the schema refuses:
  failed: true
  message: |-
    HelmRelease NS/app: Helm upgrade failed for release NS/app with chart app@1.0.0+5cf9ac182bf8: values don't meet the specifications of the schema(s) in the following chart(s):
    app:
    - at '/a': got number, want string
values win over valuesFrom:
  objects:
    ConfigMap NS/app:
      content:
        data:
          values: '{"a":"inline","b":"default","c":"listed"}'
      uid: kept
    ConfigMap NS/root:
      uid: kept
    ConfigMap NS/values:
      content:
        data:
          text: x,y
          values.yaml: '{a: listed, c: listed}'
          word: target
      uid: kept
valuesFiles replace the defaults:
  objects:
    ConfigMap NS/app:
      content:
        data:
          values: '{"a":"prod"}'
      uid: kept
    ConfigMap NS/root:
      uid: kept
    ConfigMap NS/values:
      content:
        data:
          text: x,y
          values.yaml: '{a: listed, c: listed}'
          word: target
      uid: kept
variables:
  objects:
    ConfigMap NS/app:
      content:
        data:
          a: north
          b: one
          c: x
          d: ${HOME} $HOME
      uid: kept
    ConfigMap NS/root:
      uid: kept
