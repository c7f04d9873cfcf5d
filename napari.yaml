name: napari-priors
display_name: Priors
categories: ["Image Processing"]
contributions:
  commands:
    - id: napari-priors.denoise
      title: Denoise
      python_name: napari_priors.plugin.denoise.dock:DenoiseDock
  widgets:
    - command: napari-priors.denoise
      display_name: Denoise
  menus:
    napari/layers/filter:
      - command: napari-priors.denoise
