<?xml version="1.0" encoding="UTF-8"?>
<executable>
  <category>Kidney</category>
  <title>Train a model</title>
  <description>Fine-tunes a model on the layers that you have drawn or corrected, and scores the old and the new model on patients that it keeps out. The model and its report go in the folder "nephrokit results". For research use.</description>
  <version>0.1.0</version>
  <license>Apache-2.0</license>
  <parameters>
    <label>Slides</label>
    <description>What to work on</description>
    <directory reference="_girder_id_" defaultRelativePath="..">
      <name>folder</name>
      <label>Folder</label>
      <description>Its slides that a person has drawn or corrected layers on are used, to any depth</description>
      <channel>input</channel>
      <index>0</index>
    </directory>
    <string-enumeration>
      <name>recipe</name>
      <longflag>recipe</longflag>
      <label>Structures</label>
      <description>tubules includes arteries, and regions is cortex and medulla</description>
      <element>tubules</element>
      <element>glomeruli</element>
      <element>regions</element>
      <default>tubules</default>
    </string-enumeration>
    <string-enumeration>
      <name>species</name>
      <longflag>species</longflag>
      <label>Species</label>
      <description>Sets the smallest structures that count, and the reference ranges</description>
      <element>human</element>
      <element>mouse</element>
      <element>rat</element>
      <default>human</default>
    </string-enumeration>
  </parameters>
  <parameters advanced="true">
    <label>Advanced</label>
    <description>Seldom needed</description>
    <integer>
      <name>steps</name>
      <longflag>steps</longflag>
      <label>Training steps</label>
      <description>600 take a few minutes on a CPU</description>
      <default>600</default>
    </integer>
    <double>
      <name>keep_out</name>
      <longflag>keep-out</longflag>
      <label>Share kept out</label>
      <description>Of the patients, for the scores. A slide is its own patient unless its metadata has a patient</description>
      <default>0.2</default>
    </double>
    <file reference="_girder_id_">
      <name>model</name>
      <longflag>model</longflag>
      <label>Model to start from</label>
      <description>In place of the shipped one</description>
      <channel>input</channel>
    </file>
    <file reference="_girder_id_">
      <name>own_recipe</name>
      <longflag>own-recipe</longflag>
      <label>Recipe file</label>
      <description>A TOML recipe, in place of the choice of structures</description>
      <channel>input</channel>
    </file>
    <string-enumeration>
      <name>drawn_by</name>
      <longflag>drawn-by</longflag>
      <label>Outlines drawn by</label>
      <description>For a slide that has two sets of layers. Those of nephrokit include your corrections to them</description>
      <element>anyone</element>
      <element>nephrokit</element>
      <element>others</element>
      <default>anyone</default>
    </string-enumeration>
    <string>
      <name>layer_names</name>
      <longflag>layer</longflag>
      <label>Your layer names</label>
      <description>If they are not the usual ones, as in: Layer 1=tubules; Vessels=arteries</description>
      <default></default>
    </string>
    <double>
      <name>mpp</name>
      <longflag>mpp</longflag>
      <label>Microns per pixel</label>
      <description>For a slide that does not record its scale. 0 takes it from the slide</description>
      <default>0</default>
    </double>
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
