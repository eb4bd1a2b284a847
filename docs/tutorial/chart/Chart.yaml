apiVersion: v2
name: shop
description: The example of the tutorial. Its image is the test controller in fixtures/widget.
version: 1.0.0
