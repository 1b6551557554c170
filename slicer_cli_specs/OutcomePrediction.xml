<?xml version="1.0" encoding="UTF-8"?>
<executable>
  <category>Kidney</category>
  <title>Predict outcomes</title>
  <description>Predicts CKD stage, raised creatinine, nephrotic proteinuria and renal survival with a model that you trained, and adds a heat map. For research use.</description>
  <version>0.1.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Slide</label>
    <description>What to analyse</description>
    <image reference="_girder_id_">
      <name>slide</name>
      <label>Slide</label>
      <description>A human kidney section, stained as those that the model was trained on</description>
      <channel>input</channel>
      <index>0</index>
    </image>
    <file reference="_girder_id_">
      <name>model</name>
      <longflag>model</longflag>
      <label>Model</label>
      <description>The card.json of a folder made by nephrokit train outcome, with the other files beside it</description>
      <channel>input</channel>
    </file>
    <region shapes="rectangle,polygon,multi">
      <name>region</name>
      <longflag>region</longflag>
      <label>Region</label>
      <description>Draw one or more to analyse only those. -1,-1,-1,-1 is the whole slide</description>
      <default>-1,-1,-1,-1</default>
    </region>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Seldom needed</description>
    <string>
      <name>heat_map</name>
      <longflag>heat-map</longflag>
      <label>Heat map of</label>
      <description>An outcome of the model, such as raised_creatinine. By default, its last</description>
      <default></default>
    </string>
    <double>
      <name>mpp</name>
      <longflag>mpp</longflag>
      <label>Microns per pixel</label>
      <description>For a slide that does not record its scale. 0 takes it from the slide</description>
      <default>0</default>
    </double>
    <boolean>
      <name>override_mpp</name>
      <longflag>override-mpp</longflag>
      <label>Overrule the slide's scale</label>
      <description>Use the microns per pixel above even if the slide records another value</description>
      <default>false</default>
    </boolean>
    <string-enumeration>
      <name>device</name>
      <longflag>device</longflag>
      <label>Device</label>
      <description>auto uses a GPU if there is one</description>
      <element>auto</element>
      <element>cpu</element>
      <element>cuda</element>
      <default>auto</default>
    </string-enumeration>
    <integer>
      <name>workers</name>
      <longflag>workers</longflag>
      <label>Processor cores</label>
      <description>0 uses all that the job is allowed</description>
      <default>0</default>
    </integer>
    <string>
      <name>girderApiUrl</name>
      <longflag>girderApiUrl</longflag>
      <label>Archive address</label>
      <description>Leave blank: the archive fills it in</description>
      <default></default>
    </string>
    <string>
      <name>girderToken</name>
      <longflag>girderToken</longflag>
      <label>Archive token</label>
      <description>Leave blank: the archive fills it in</description>
      <default></default>
    </string>
  </parameters>
</executable>
