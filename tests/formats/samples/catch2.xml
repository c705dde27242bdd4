<?xml version="1.0" encoding="UTF-8"?>
<Catch name="c">
  <Group name="c">
    <TestCase name="reduce" filename="c.cpp" line="6">
      <BenchmarkResults name="sum 100" samples="5" resamples="100" iterations="273" clockResolution="100.561" estimatedDuration="502320">
        <!--All values in nano seconds-->
        <mean value="111.568" lowerBound="110.848" upperBound="113.461" ci="0.95"/>
        <standardDeviation value="1.25367" lowerBound="0.130242" upperBound="1.61212" ci="0.95"/>
        <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <BenchmarkResults name="a sum of one thousand numbers whose name is long enough to wrap over three lines of the table" samples="5" resamples="100" iterations="46" clockResolution="100.561" estimatedDuration="508530">
        <!--All values in nano seconds-->
        <mean value="2011.93" lowerBound="1415.48" upperBound="2501.59" ci="0.95"/>
        <standardDeviation value="591.87" lowerBound="336.231" upperBound="907.366" ci="0.95"/>
        <outliers variance="0.77689" lowMild="0" lowSevere="1" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <BenchmarkResults name="reduce_by_key_with_a_name_that_has_no_space_at_all&lt;float,256>" samples="5" resamples="100" iterations="2353" clockResolution="100.561" estimatedDuration="494130">
        <!--All values in nano seconds-->
        <mean value="18.7131" lowerBound="18.6528" upperBound="18.8177" ci="0.95"/>
        <standardDeviation value="0.0989413" lowerBound="0.0124341" upperBound="0.129085" ci="0.95"/>
        <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <Section name="large" filename="c.cpp" line="10">
        <BenchmarkResults name="sum 100" samples="5" resamples="100" iterations="6" clockResolution="100.561" estimatedDuration="599250">
          <!--All values in nano seconds-->
          <mean value="42023.7" lowerBound="34682.6" upperBound="46264.3" ci="0.95"/>
          <standardDeviation value="6977.71" lowerBound="2358.93" upperBound="10387.4" ci="0.95"/>
          <outliers variance="0.381864" lowMild="1" lowSevere="0" highMild="0" highSevere="0"/>
        </BenchmarkResults>
        <OverallResults successes="0" failures="0" expectedFailures="0"/>
      </Section>
      <OverallResult success="true"/>
    </TestCase>
    <TestCase name="broken" filename="c.cpp" line="12">
      <BenchmarkResults name="throws">
        <failed message="no device"/>
      </BenchmarkResults>
      <OverallResult success="true"/>
    </TestCase>
    <OverallResults successes="0" failures="0" expectedFailures="0"/>
    <OverallResultsCases successes="2" failures="0" expectedFailures="0"/>
  </Group>
  <OverallResults successes="0" failures="0" expectedFailures="0"/>
  <OverallResultsCases successes="2" failures="0" expectedFailures="0"/>
</Catch>
